"""What a SPEC asks a model to be made of."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..audio.streams import STREAMS
from ..representations.specs import Option, View, parse_spec
from .recipe import DEFAULT_VIEWS

COMBINED = "combined"


@dataclass(frozen=True)
class Plan:
    """Kernels to add up with learned weights if `combine`, or else to choose among by cross-validation."""

    options: list[Option]
    combine: bool

    @staticmethod
    def of(spec: str) -> "Plan":
        """Parse `combined`, one SPEC, or several joined by commas, of which each gives its usual kernel."""
        texts = [
            text for part in spec.split(",") for text in (DEFAULT_VIEWS if part.strip().lower() == COMBINED else [part])
        ]
        parsed = [parse_spec(text) for text in texts]
        for options, text in zip(parsed, texts, strict=True):
            if options[0].view.stream not in STREAMS:
                raise ValueError(f"representation {text!r}: no such stream; choose from {', '.join(STREAMS)}")
        if len(parsed) == 1:
            return Plan(parsed[0], combine=False)
        return Plan(list(dict.fromkeys(options[0] for options in parsed)), combine=True)

    @property
    def views(self) -> list[View]:
        return views_of(self.options)


def views_of(options: Iterable[Option]) -> list[View]:
    return list(dict.fromkeys(option.view for option in options))
