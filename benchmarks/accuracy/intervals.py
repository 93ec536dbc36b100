"""How often the report's 95% intervals hold the truth, in simulated studies whose listeners differ.

python -m benchmarks.accuracy.intervals tracks|errors [DESIGN...]
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from affetto.evaluation.settings import UNSEEN
from replications import DESIGNS, error_figures, track_figures


def main(what, *names):
    for name, design in DESIGNS.items():
        if names and name not in names:
            continue
        if what == "errors" and design.tracks < 100:
            figures = [*error_figures(design, 0, 600), *error_figures(design, 0.8, 600)]
        elif what == "tracks" and (design.protocol, design.splits) == (UNSEEN, 1):
            figures = track_figures(design, worlds=30, replications=23, fitted=3)
        else:
            continue
        print(f"| {name} | {' | '.join(f'{figure:.1%}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
