"""SPECs: the short texts, such as `dar:10`, that name representations on the command line.

    SPEC = [STREAM/]FAMILY[:SIZE][+raw][+q=Q][+steps=T]        several joined by commas are combined

The stream is `mfcc` unless named, and `a+b/mean` is a blend of several. `+raw` asks for the paper's kernel in
place of the shaped one, and `q` and `steps` are those of `log_gram`.
"""

import re
from dataclasses import dataclass
from typing import Any

from ...kernels.settings import KernelSettings
from ...representations.codebook import MAX_CODEWORDS
from ...representations.em import MAX_SIZE

_SIZES = {  # default, least and most
    "mean": None,
    "gaussian-diag": None,
    "gaussian-full": None,
    "gmm-diag": (None, 1, MAX_SIZE),
    "gmm-full": (None, 1, MAX_SIZE),
    "dar": (10, 0, 256),
    "var": (4, 0, 64),
    "vq": (256, 1, MAX_CODEWORDS),
    "markov": (16, 1, 1024),
    "hmm": (16, 1, 1024),
}
_BLEND_SIZES = None, 1, 4096
_ORDERS = {"dar": (10, 2, 5, 20), "var": (4, 1, 2)}
_WIDTHS = (1.0, 0.25, 4.0, 16.0)
_OPTION = r"\+(raw|(?:q|steps)=[^+]*)"
_FORM = re.compile(
    rf"(?:(?P<stream>[\w+-]+)/)?(?P<family>[a-z-]+)(?::(?P<size>\w{{1,9}}))?(?P<options>(?:{_OPTION})*)", re.ASCII
)
_SETTINGS = {  # type, least, most, and the families whose kernel it changes
    "q": (float, 0.01, 20, [family for family in _SIZES if family != "mean"]),
    "steps": (int, 0, 10_000, ["markov", "hmm"]),
}
USUAL = KernelSettings()

PAPER_SPECS = (
    *("mean", "gaussian-diag", "gaussian-full", "gmm-diag", "gmm-full", "dar:cv", "var:cv"),
    *(f"vq:{size}" for size in (256, 512, 1024)),
    *(f"{family}:{size}" for family in ("markov", "hmm") for size in (8, 16, 24, 32)),
)


@dataclass(frozen=True)
class View:
    """A representation of one stream. `size` is its order, its codewords, or its components (None: by BIC).

    A blend is the mean of several streams, joined by "+". Its size is its number of axes (None: all).
    """

    stream: str
    family: str
    size: int | None = None

    @property
    def streams(self) -> list[str]:
        return self.stream.split("+")

    @property
    def is_blend(self) -> bool:
        return "+" in self.stream

    def __str__(self) -> str:
        stream = "" if self.stream == "mfcc" else f"{self.stream}/"
        return stream + self.family + ("" if self.size is None else f":{self.size}")


@dataclass(frozen=True)
class KernelChoice:
    """The kernel exp(−(δ / scale)^power) on a view. The scale is `width` times the median δ, or 1 without it."""

    view: View
    power: float = 0.5
    width: float | None = 1.0
    settings: KernelSettings = USUAL

    def __str__(self) -> str:
        options = "".join(f"+{name}={value:g}" for name, value in unusual(self.settings).items())
        if self.power == 0.5:
            return f"{self.view}{options}"
        return f"{self.view}+raw{options}" + ("" if self.width is None else f" (width {self.width:g})")


def unusual(settings: KernelSettings) -> dict[str, Any]:
    """The arguments of `log_gram` that a SPEC has set to other values than their defaults."""
    return {name: getattr(settings, name) for name in _SETTINGS if getattr(settings, name) != getattr(USUAL, name)}


def spelled_out(text: str) -> list[str]:
    """The paper's SPECs for `all`, each with those of its options that apply. Any other SPEC stands for itself."""
    if not re.fullmatch(f"all(?:{_OPTION})*", text):
        return [text]

    def applies(option: str, spec: str) -> bool:
        return option == "raw" or spec.partition(":")[0] in _SETTINGS[option.partition("=")[0]][-1]

    return ["+".join([spec, *(o for o in re.findall(_OPTION, text) if applies(o, spec))]) for spec in PAPER_SPECS]


def parse_spec(text: str) -> list[KernelChoice]:
    """The kernels among which one SPEC is cross-validated: one, unless it is `mean` or has the size `cv`."""
    form = _FORM.fullmatch(text.strip().lower())
    if not form or form["family"] not in _SIZES:
        raise ValueError(
            f"unknown representation {text!r}; choose from combined, mood, {', '.join(_SIZES)}, "
            "with a size where it has one, as in dar:10, dar:cv or hmm:16, and then any of +raw, +q=Q and +steps=T"
        )
    stream, family = form["stream"] or "mfcc", form["family"]
    if "+" in stream and family != "mean":
        raise ValueError(f"representation {text!r}: only means can be blended; write {stream}/mean")
    limits = _BLEND_SIZES if "+" in stream else _SIZES[family]
    views = [View(stream, family, size) for size in _sizes(family, form["size"], limits, text)]
    options = re.findall(_OPTION, form["options"])
    settings = _settings(family, [option for option in options if option != "raw"], text)
    shaped = [] if "raw" in options else [KernelChoice(view, settings=settings) for view in views]
    if family == "mean":  # the squared exponential, at several length scales
        return shaped + [KernelChoice(views[0], 1.0, width) for width in _WIDTHS]
    return shaped or [KernelChoice(view, 1.0, None, settings) for view in views]


def _settings(family: str, options: list[str], text: str) -> KernelSettings:
    given: dict[str, Any] = {}
    for name, _, value in (option.partition("=") for option in options):
        kind, least, most, families = _SETTINGS[name]
        if family not in families:
            raise ValueError(f"representation {text!r}: {name} has no effect on {family}")
        is_number = re.fullmatch(r"\d{1,9}" if kind is int else r"\d{0,9}\.?\d{1,9}", value)
        if name in given or not (is_number and least <= kind(value) <= most):
            example = f"+{name}={getattr(USUAL, name)}"
            raise ValueError(f"representation {text!r}: give {name} once, from {least} to {most}, as in {example}")
        given[name] = kind(value)
    return KernelSettings(**given)


def _sizes(
    family: str, size: str | None, limits: tuple[int | None, int, int] | None, text: str
) -> tuple[int | None, ...]:
    if size == "cv" and family in (*_ORDERS, "mean"):
        return _ORDERS.get(family, (None,))
    if size is None or (size == "bic" and family.startswith("gmm")):
        return (limits[0] if limits else None,)
    if limits is None:
        raise ValueError(f"representation {text!r}: {family} has no size")
    if not (size.isdecimal() and limits[1] <= int(size) <= limits[2]):
        other = ", or cv" if family in _ORDERS else ""
        raise ValueError(f"representation {text!r}: the size must be from {limits[1]} to {limits[2]}{other}")
    return (int(size),)
