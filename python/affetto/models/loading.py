"""Opening model files, and the bundled model."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._types import StrPath
from ..files.archive import read_model
from ..files.codec import from_content
from .model import Model
from .scores.model import ScoreModel

if TYPE_CHECKING:
    from .curves.model import CurveModel
    from .curves.scored import Movement

BUNDLED = Path(__file__).with_name("bundled")


def load_model(path: StrPath | None = None) -> ScoreModel | CurveModel:
    """Read a model file. With no path, or with "bundled", give the bundled model, which has both scores and curves.

    A file that is damaged, altered or from a newer Affetto raises ValueError. Nothing in a file is ever run.

    Examples
    --------
    >>> affetto.load_model().dimensions
    ['valence', 'arousal']
    """
    if not isinstance(path, str | os.PathLike | None):
        raise ValueError(f"need a model, or the path of one, not a {type(path).__name__}")
    return read_model(BUNDLED / "score.affetto" if path in (None, "bundled") else path, _model)


def own_model_path() -> Path:
    """Where the map's button keeps your own model. The commands use it if it is there; Python calls only if told to.

    Examples
    --------
    >>> path = affetto.own_model_path()
    >>> model = affetto.load_model(path if path.exists() else None)
    """
    import platformdirs

    return Path(os.environ.get("AFFETTO_DATA") or platformdirs.user_data_dir("affetto"), "mine.affetto")


def load_score_model(source: StrPath | Model | None) -> ScoreModel:
    """As `load_model`, for a job that needs a model of whole tracks. A model that is already loaded passes through."""
    model = source if isinstance(source, Model) else load_model(source)
    if not isinstance(model, ScoreModel):
        name = "the model given" if model is source else source
        raise ValueError(f"{name}: is a model of curves, and this needs one trained on comparisons or ratings")
    return model


def load_curve_model(path: StrPath | None) -> Model:
    """As `load_model`, for a job that needs curves."""
    model = load_model(path)
    if isinstance(model, ScoreModel) and model.curves is None:
        raise ValueError(f"{path}: scores whole tracks; for curves, train a model on a table of curves")
    return model


def _curve_model(content: dict[str, Any]) -> CurveModel:
    from .curves.model import CurveModel

    return from_content(CurveModel, content).checked()


def _curves(content: dict[str, Any]) -> Movement | CurveModel:
    from .curves.scored import Movement

    return from_content(Movement, content) if content["kind"] == "movement" else _curve_model(content)


def _model(content: dict[str, Any]) -> ScoreModel | CurveModel:
    if content["kind"] == "curve":
        return _curve_model(content)
    if content["kind"] != "score":
        raise ValueError(f"it holds {content['kind']}")
    model = ScoreModel.from_content(content)
    return replace(model, curves=partial(_curves, content["curves"])) if "curves" in content else model
