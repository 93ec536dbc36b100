"""The compiled core in a process: instruction sets, interruption, threads and forks."""

import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import affetto
from affetto._runtime.native import INSTRUCTION_SET, instruction_sets
from random_densities import random_batch

TESTS = Path(__file__).parents[1]


def python(*arguments, **environment):
    return subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("name", [name for name in instruction_sets() if name != INSTRUCTION_SET])
def test_the_other_instruction_sets_pass_the_numerical_tests(name):
    assert (
        f"_core_{name}"
        in python("-c", "from affetto._runtime.native import core; print(core)", AFFETTO_ISA=name).stdout
    )
    files = [TESTS / "kernels/test_gram.py", TESTS / "kernels/test_single.py", TESTS / "representations/test_fits.py"]
    files.append(TESTS / "kernels/test_gaussian_hmm.py")
    files.append(TESTS / "representations/test_multiscale.py::test_the_histograms_are_counts_of_patterns")
    result = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *map(str, files), AFFETTO_ISA=name)
    assert result.returncode == 0, result.stdout


def test_an_unknown_instruction_set_is_refused():
    assert "runs only" in python("-c", "import affetto._runtime.native", AFFETTO_ISA="mmx").stderr


def test_progress_ends_at_its_total_and_may_stop_the_work(rng):
    batch, calls = random_batch(rng, "dar", 100), []
    affetto.log_gram(batch, progress=lambda *call: calls.append(call))
    assert calls[-1][0] == "kernel"
    assert calls[-1][1] == calls[-1][2] > 0
    with pytest.raises(ZeroDivisionError):
        affetto.log_gram(batch, progress=lambda *_: 1 / 0)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("options", ["", "dtype='float32'"])
def test_ctrl_c_stops_a_gram_that_would_take_hours(options):
    script = f"""
import os, signal, threading, numpy as np, affetto
signal.signal(signal.SIGINT, signal.default_int_handler)
batch = affetto.HiddenMarkovModels(*(np.full((4000, *shape), 1 / 8) for shape in ((8,), (8, 8), (8, 8))))
run = affetto.log_gram
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
run(batch, steps=20000, {options})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert result.returncode == -signal.SIGINT
    assert "KeyboardInterrupt" in result.stderr


def test_calls_from_several_python_threads(rng):
    batches = [random_batch(rng, family, 120) for family in ("dar", "var", "gmm-full", "hmm")] * 3
    with ThreadPoolExecutor(4) as pool:
        for batch, gram in zip(batches, pool.map(affetto.log_gram, batches), strict=True):
            assert_array_equal(gram, affetto.log_gram(batch))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads_after_its_parent_has(rng):
    batch = random_batch(rng, "dar", 200)
    expected = affetto.log_gram(batch)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(affetto.log_gram, (batch,)).get(timeout=120), expected)
    assert_array_equal(affetto.log_gram(batch), expected)


def test_importing_every_module_runs_no_code_for_another_processor():
    names = [module.name for module in pkgutil.walk_packages(affetto.__path__, "affetto.")]
    assert "affetto.kernels.gram" in names and not [name for name in names if "_core_" in name]
