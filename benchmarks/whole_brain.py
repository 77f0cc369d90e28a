"""Time a corrected searchlight map of a whole brain's size."""

import argparse
import resource
import time

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.model_selection import LeaveOneGroupOut

import widemargin as wm

GRID = 30, 40, 25  # 30,000 voxels
RUNS = 12
SCANS = 216
RADIUS = 2  # voxels, which gives spheres of 33
MODELS = {"least-squares": wm.MinNormClassifier(C=1.0), "hinge": wm.LinearSVM()}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.whole_brain", description=__doc__)
    parser.add_argument("model", choices=list(MODELS))
    parser.add_argument("--spheres", type=int, default=np.prod(GRID), help="evenly spread")
    parser.add_argument("--permutations", type=int, default=1000)
    options = parser.parse_args(arguments)

    y = np.arange(SCANS) % 2
    volumes = gaussian_filter(
        np.random.default_rng(0).standard_normal((SCANS, *GRID)), 0.5, axes=(1, 2, 3)
    )
    volumes /= volumes.std()
    volumes[y == 1, 10:14, 10:14, 10:14] += 0.5
    voxels = np.argwhere(np.ones(GRID))
    centres = np.linspace(0, len(voxels) - 1, options.spheres).astype(int)
    settings = {
        "neighborhoods": wm.spheres(voxels, RADIUS)[centres],
        "adjacency": wm.spheres(voxels[centres], 1),
        "cv": LeaveOneGroupOut(),
        "groups": np.arange(SCANS) * RUNS // SCANS,
        "n_permutations": options.permutations,
    }
    start = time.perf_counter()
    found = wm.searchlight_test(MODELS[options.model], volumes.reshape(SCANS, -1), y, **settings)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    assert found.pvalues_fwer is not None
    passed = np.count_nonzero(found.pvalues_fwer <= 0.05)
    print(
        f"{seconds:.1f} s, {megabytes:.0f} MB at most, {passed} spheres pass, gap {found.gap:.0e}"
    )


if __name__ == "__main__":
    main()
