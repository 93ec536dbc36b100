"""Rebuild the bundled models from DEAM.

python -m tools.build_bundled DATA [score] [curve]
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from affetto.models.loading import BUNDLED

from .bundled_score import Material, fit_bundled

CREDIT = "Trained on DEAM (Aljanaki, Yang and Soleymani 2017). Licence not confirmed: assume non-commercial use."


def score(data: Path) -> None:
    model = fit_bundled(Material.read(data / "deam").with_copies())
    replace(model, about={"credit": CREDIT, **model.about}).save(BUNDLED / "score.affetto")


def curve(data: Path) -> None:
    subprocess.run([sys.executable, "-m", "benchmarks.accuracy.curves", data, "--bundle"], check=True)


if __name__ == "__main__":
    builders = {builder.__name__: builder for builder in (score, curve)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= builders.keys():
        sys.exit(__doc__)
    for name in sys.argv[2:] or builders:
        builders[name](Path(sys.argv[1]))
