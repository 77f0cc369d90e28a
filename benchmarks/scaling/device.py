"""A fit on a PyTorch device, beside the same machine's CPU path."""

import torch

from .data import BLOCK_ENTRIES, in_memory, timed_fit

SHAPES = (5000, 500_000), (20_000_000, 100)


def main(device: str, shrink: int) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU. To try the same code without one: --device cpu")
    for n, d in SHAPES:
        if n > d:
            n //= shrink
        else:
            d //= shrink
        X, y = in_memory(n, d, BLOCK_ENTRIES // d)
        alone, expected = timed_fit(X, y, repeats=1)
        seconds, model = timed_fit(torch.from_numpy(X).to(device), y, repeats=1)
        print(
            f"{n:10,} x {d:<7,} {seconds:.2f} s on {device}, {alone:.2f} s in NumPy, a speed-up of "
            f"{alone / seconds:.2f}; gap {model.certificate_.gap:.0e}, weights within "
            f"{abs(model.coef_ - expected.coef_).max():.0e}"
        )
