"""A lower storey runs without loading those above it. import-linter reads the source, and these tests run it."""

import subprocess
import sys

KERNELS = """
import importlib, pkgutil
import numpy as np
import affetto

for name in "densities", "kernels", "representations", "learners":
    package = importlib.import_module(f"affetto.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"affetto.{name}."):
        importlib.import_module(module.name)

frames = [np.random.default_rng(level).standard_normal((60, 2)) + level for level in range(6)]
affetto.save_densities("tracks.npy", affetto.DAR(order=2).fit_transform(frames))
tracks = affetto.load_densities("tracks.npy")
affetto.log_gram(tracks, out="gram.npy")
affetto.nearest_neighbours(tracks, k=2)
K = affetto.PPK().fit_transform(tracks)
affetto.PairwiseKGLM().fit(K, [[winner, loser] for winner in range(6) for loser in range(winner)])
affetto.KernelRatings().fit(K, np.arange(6.0))
"""


def packages_loaded_by(code, folder):
    """The top-level packages, and those of Affetto, that a new interpreter holds after running `code`."""
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    return {name for name in done.stdout.split() if name.count(".") <= 1}


def test_kernels_and_learners_load_no_audio_code(tmp_path):
    loaded = packages_loaded_by(KERNELS, tmp_path)
    assert "affetto.learners" in loaded
    assert not loaded & {"affetto.audio", "soundfile", "av", "sqlite3"}


def test_loading_a_model_loads_nothing_of_the_library(tmp_path):
    loaded = packages_loaded_by("from affetto.models.loading import load_model; load_model()", tmp_path)
    assert "affetto.models" in loaded
    assert "affetto.library" not in loaded
