import argparse
from importlib import import_module

parser = argparse.ArgumentParser("make scaling", description="Fit data that is not in memory.")
parts = parser.add_subparsers(dest="part", required=True)
parts.add_parser("disk", help="files four times a cap on memory; it needs 9 GB, and 12 in TMPDIR")
for name, text in ("cluster", "Dask, beside a fit in memory"), ("spark", "Dask, beside Spark"):
    parts.add_parser(name, help=text).add_argument("--rows", type=int, default=10_000_000)
device = parts.add_parser("device", help="a GPU, beside the CPU; it needs 20 GB on each")
device.add_argument("--device", default="cuda")
device.add_argument("--shrink", type=int, default=1, help="divide the long side by this")

if __name__ == "__main__":
    options = vars(parser.parse_args())
    import_module(f"{__package__}.{options.pop('part')}").main(**options)
