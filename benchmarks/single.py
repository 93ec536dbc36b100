"""The gain and the error of single precision on real music, for docs/speed.md.

python -m benchmarks.single FOLDER...
"""

import sys
from pathlib import Path

import numpy as np

import affetto

from .neighbours import read
from .peak import gram_times

# Each family's default fit, and the stride through the recordings: slow kernels get fewer.
FAMILIES = {
    "gaussian-diag": (affetto.Gaussian("diag"), 1),
    "gaussian-full": (affetto.Gaussian(), 1),
    "dar": (affetto.DAR(), 1),
    "var": (affetto.VAR(), 4),
    "gmm-diag": (affetto.GMM(covariance="diag"), 1),
    "gmm-full": (affetto.GMM(), 2),
    "vq": (affetto.VQ(), 1),
    "markov": (affetto.Markov(), 1),
    "hmm": (affetto.HMM(), 1),
}


def main() -> None:
    recordings = [frames for folder in sys.argv[1:] for frames in read(Path(folder))]
    print(f"{len(recordings)} recordings\n| Family | Gain | Largest error | Pairs left to double |\n|---|--:|--:|--:|")
    for family, (representation, stride) in FAMILIES.items():
        tracks = representation.fit_transform(recordings[::stride])
        slow, quick = gram_times(tracks)
        exact, rounded = affetto.log_gram(tracks), affetto.log_gram(tracks, precision="single")
        error = abs(rounded - exact) / (1 + abs(exact))
        print(f"| `{family}` | {slow / quick:.2f}× | {error.max():.0e} | {np.mean(error < 1e-11):.1%} |", flush=True)


if __name__ == "__main__":
    main()
