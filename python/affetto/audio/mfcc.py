"""Short-time spectra, and the MFCCs of the MA toolbox."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._checks import whole_number
from .._types import Array
from .decode import RATE

FULL_SCALE_DB = 96
_BLOCK_SAMPLES = 1 << 16  # a block of frames and its spectra stay in cache


def frame_spectra(y: Array, taper: Array, hop: int, n_fft: int | None = None) -> Iterator[Array]:
    """Yield the spectra of the whole frames of `y`, from sample 0, as complex64 (frames, bins) blocks.

    A frame is `len(taper)` samples times `taper`, padded with zeros to `n_fft`. Each block is a new
    array. A signal shorter than one frame yields nothing.
    """
    if len(y) < len(taper):
        return
    frames = sliding_window_view(np.asarray(y, np.float32), len(taper))[::hop]
    n_fft = n_fft or len(taper)
    step = max(16, _BLOCK_SAMPLES // n_fft // 16 * 16)
    # NumPy's FFT stays in float32, several frames to a vector, only if it divides by the length
    # and need not pad. It is then as fast as SciPy's, whose import costs 0.2 s.
    taper = (np.asarray(taper, np.float64) * n_fft).astype(np.float32)
    buffer = np.zeros((min(step, len(frames)), n_fft), np.float32)
    for start in range(0, len(frames), step):
        tapered = buffer[: len(frames) - start]
        np.multiply(frames[start : start + step], taper, out=tapered[:, : len(taper)])
        yield np.fft.rfft(tapered, norm="forward")


def mfcc(y: Array, *, n_coefficients: int = 20, window: int = 512, hop: int = 256) -> Array:
    """Mel-frequency cepstral coefficients as the MA toolbox defines them, c0 included.

    `y` is mono at 22,050 Hz with full scale 1, as `load` returns it. The result is float32,
    (1 + (len(y) − window) // hop, n_coefficients): whole frames only, from sample 0, and none for
    a signal shorter than `window`. Band energies are floored 96 dB under full scale, so a frame
    depends on its own samples alone and digital silence gives zeros.

    >>> mfcc(np.zeros(22050)).shape
    (85, 20)
    """
    y = np.asarray(y)
    if y.ndim != 1 or y.dtype.kind != "f":
        raise ValueError(f"y must be mono floating-point samples, shape (n,), but is {y.dtype} with shape {y.shape}")
    window, hop = whole_number(window, "window", 4, 1 << 20), whole_number(hop, "hop")
    bank = mel_bank(window)
    n_coefficients = whole_number(n_coefficients, "n_coefficients", 1, bank.shape[1])
    energy = np.empty((max(0, 1 + (len(y) - window) // hop), bank.shape[1]), np.float32)
    done = 0
    with np.errstate(over="ignore", invalid="ignore"):
        for spectra in frame_spectra(y, mfcc_taper(window), hop):
            parts = spectra.view(np.float32)
            parts *= parts
            np.matmul(parts[:, ::2] + parts[:, 1::2], bank, out=energy[done : done + len(parts)])
            done += len(parts)
    if not np.isfinite(energy).all():
        raise ValueError("y has samples that are not finite, or far beyond full scale")
    return cepstrum(energy, n_coefficients)


def mfcc_taper(window: int) -> Array:
    """The symmetric Hann window, scaled so that a full-scale sine peaks at 96 dB."""
    hann = np.hanning(window)
    return (hann * (2 * 10 ** (FULL_SCALE_DB / 20) / hann.sum())).astype(np.float32)


@lru_cache(maxsize=16)
def mel_bank(n_fft: int) -> Array:
    """Triangles of unit area, (bins, 36): those of 40 from 20 Hz to 16 kHz centred under Nyquist."""
    scale = 1127.01048
    mels = np.linspace(1, scale * np.log1p(16000 / 700), 42)
    edges = np.clip(np.round(700 * np.expm1(mels / scale)), 20, 16000)
    lower, centre, upper = edges[:-2], edges[1:-1], edges[2:]
    frequency = np.fft.rfftfreq(n_fft, 1 / RATE)[:, None]
    shape = np.minimum((frequency - lower) / (centre - lower), (upper - frequency) / (upper - centre))
    triangles = np.maximum(shape, 0) * 2 / (upper - lower)
    bank = np.ascontiguousarray(triangles[:, centre <= RATE / 2], np.float32)
    bank.flags.writeable = False
    return bank


def cepstrum(energy: Array, n_coefficients: int) -> Array:
    """The orthonormal DCT-II of (frames, bands) energies, floored at 1 and in decibels."""
    return np.log(np.maximum(energy, 1)) @ _cosines(energy.shape[1])[:, :n_coefficients]


@lru_cache(maxsize=4)
def _cosines(bands: int) -> Array:
    """The DCT as a (bands, bands) matrix, which also turns natural logarithms into decibels."""
    cosines = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(bands)))
    cosines[:, 0] /= np.sqrt(2)
    return (cosines * 10 / np.log(10)).astype(np.float32)
