"""NVRTC needs no GPU, so where it is installed the real GPU code is at least compiled."""

import re

import pytest

from affetto.kernels.cuda.card import HEADERS
from affetto.kernels.cuda.program import source
from affetto.kernels.records import Formula

nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="needs cuda-bindings and nvidia-cuda-nvrtc")


def compiler_log(text, capability):
    options = ["-std=c++20", "-default-device", f"-I{HEADERS}", f"-arch=sm_{capability}", "--ptxas-options=-v"]
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    return log.decode()


@pytest.mark.parametrize("real", ["double", "float"])
@pytest.mark.parametrize(
    "formula",
    [
        Formula("DiagonalAutoregression", (20, 10), 0.5, 4),
        Formula("FullGaussian", (20, 4), 0.5, 4),
        Formula("DiagonalMixture", (8, 20), 0.5, 4),
        Formula("FullMixture", (8, 12, 0), 0.5, 4),
        Formula("Histogram", (256,), 0.5),
        Formula("MarkovChain", (32, 10), 0.5),
        Formula("HiddenMarkovModel", (8, 16, 10), 0.5),
    ],
    ids=lambda formula: formula.name,
)
def test_the_usual_shapes_keep_their_matrices_in_registers(formula, real):
    """A small change can stop NVRTC from unrolling a loop. The values stay right, and the kernel gets much slower."""
    log = compiler_log(source(formula, real, tensor_cores=True), 90)
    stack, spilled = map(int, re.search(r"for gram\n.*?(\d+) bytes stack frame, (\d+) bytes spill", log).groups())
    assert stack - spilled <= (160 if "Mixture" in formula.name else 16)  # a mixture holds eight terms there


@pytest.mark.parametrize("capability", [75, 80, 120])
def test_older_and_newer_cards(capability):
    text = source(Formula("FullGaussian", (7, 4), 0.5, 4), "double", tensor_cores=capability >= 80)
    assert "for offer" in compiler_log(text + '#include "affetto/gram/cuda_neighbours.hpp"', capability)
