"""A beets plugin: `beet affetto`, analysis on import, and the fields `valence`, `arousal` and `affetto_mood`."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from beets import ui
from beets.dbcore import types
from beets.library import Item, Library
from beets.plugins import BeetsPlugin

import affetto

# The column of scores that fills each field. Other plugins and users have a `mood` of their own.
_COLUMNS = {"valence": "valence", "arousal": "arousal", "affetto_mood": "mood"}
_BUNDLED = "bundled"
_CHUNK = 200  # tracks that are scored before their scores are shown and stored


class AffettoPlugin(BeetsPlugin):
    """Keeps each track's scores in the beets library. It writes to no audio file."""

    item_types: ClassVar = {"valence": types.NullFloat(2), "arousal": types.NullFloat(2)}

    def __init__(self) -> None:
        super().__init__()
        self.config.add({"auto": True, "model": None})
        if self.config["auto"].get(bool):
            self.import_stages = [self._on_import]
            self.register_listener("import_begin", self._check_model)

    def commands(self) -> list[ui.Subcommand]:
        command = ui.Subcommand("affetto", help="score the valence and arousal of tracks")
        command.parser.add_option("-f", "--force", action="store_true", help="also score tracks that have scores")
        command.parser.add_option("-p", "--pretend", action="store_true", help="show the scores, and store none")
        command.parser.add_option("--model", help='a model file, or "bundled" to do without your own')
        command.func = self._on_command
        return [command]

    def _on_command(self, library: Library, options: Any, query: list[str]) -> None:
        if options.model:
            self.config["model"] = options.model if options.model == _BUNDLED else str(Path(options.model).absolute())
        items = [
            item for item in library.items(query) if options.force or None in map(item.get, ("valence", "arousal"))
        ]
        for first in range(0, len(items), _CHUNK):
            self._score(library, items[first : first + _CHUNK], options.pretend)

    def _check_model(self, **_: Any) -> None:
        """A model that cannot be loaded must stop an import before it has added anything."""
        self._model  # noqa: B018

    def _on_import(self, session: Any, task: Any) -> None:
        self._score(session.lib, task.imported_items(), pretend=False)

    @cached_property
    def _model(self) -> Any:
        try:
            model = affetto.load_model(self._model_path())
        except (ValueError, OSError) as error:
            raise ui.UserError(f"affetto: {error}") from None
        if not {"valence", "arousal"} <= set(model.dimensions):
            raise ui.UserError(f"affetto: the model has {', '.join(model.dimensions)}, and not valence and arousal")
        return model

    def _model_path(self) -> str | Path:
        if given := self.config["model"].get():
            return _BUNDLED if given == _BUNDLED else self.config["model"].as_filename()
        if not (own := affetto.own_model_path()).exists():
            return _BUNDLED
        self._log.warning("using your own model, {}; `model: bundled` or --model bundled does without it", own)
        return own

    def _score(self, library: Library, items: Iterable[Item], pretend: bool) -> None:
        files = [(Path(os.fsdecode(item.path)), item) for item in items]
        table = self._model.score([path for path, _ in files], cache=True)
        for problem in table.skipped:
            self._log.warning("skipped {}", problem)
        rows = {Path(row["path"]): row for row in table.rows()}
        with library.transaction():
            for path, item in files:
                if row := rows.get(path):
                    self._log.info("{}: valence {:.2f}, arousal {:.2f}", item, row["valence"], row["arousal"])
                    if not pretend:
                        item.update({field: row[column] for field, column in _COLUMNS.items() if column in row})
                        item.store()
