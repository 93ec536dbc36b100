"""The one way from a result to text, JSON and an HTML page."""

import json
from pathlib import Path
from typing import Any, ClassVar

import jinja2

from .._types import StrPath
from ..files.atomic import replacing
from ..files.table import Table
from . import curves, explanations, panels, studies, text
from .tables import COLUMNS, Tidy, check_folder, tidy_table

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("affetto.reports"),
    autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(align=text.align, wrap=text.wrap, line=text.without_controls, p=text.p_text)
_TEMPLATES.filters.update(decimals="{:.3f}".format)
_TEMPLATES.globals.update(curves=curves, explanations=explanations, panels=panels, studies=studies)


class Report:
    """A result that can be printed, turned into JSON, or written as a page.

    A subclass gives its tidy tables, and names a pair of templates, NAME.txt and NAME.html. They get the `result` and
    its `tables`. To add a section to a page, write it in templates/sections/ with the macros of parts.html.
    """

    _template: ClassVar[str]

    def __str__(self) -> str:
        return _TEMPLATES.get_template(f"{self._template}.txt").render(result=self, tables=self._tidy()).rstrip()

    def to_json(self) -> str:
        """Return every figure as JSON text."""
        return json.dumps(self._json_content(), indent=1, allow_nan=False)

    def write_report(self, path: StrPath, command: str | None = None) -> None:
        """Write the tables and plots as one HTML file, which loads nothing and runs no script.

        Parameters
        ----------
        path
            The file to write.
        command
            A command that reproduces the result, to be shown on the page.
        """
        from . import plots  # Matplotlib is slow to import, and only pages need it

        template = _TEMPLATES.get_template(f"{self._template}.html")
        page = template.render(result=self, tables=self._tidy(), command=command, plots=plots, **self._page_names())
        with replacing(path) as file:
            file.write(page.encode(errors="replace"))

    def tables(self) -> dict[str, Table]:
        """Return the tables that `write_tables` writes, by name: "results", "predictions", "participants" and more."""
        rows = self._tidy()
        return {name: tidy_table(name, rows.get(name, [])) for name in COLUMNS}

    def write_tables(self, folder: StrPath, *, force: bool = False) -> None:
        """Write the figures as CSV files with one observation a row.

        Parameters
        ----------
        folder
            Where to write them. It is made if it does not exist.
        force
            Whether to replace files of the same names that are not such tables.
        """
        check_folder(folder, force)
        Path(folder).mkdir(exist_ok=True)
        for name, table in self.tables().items():
            table.write(Path(folder) / f"{name}.csv")

    def _tidy(self) -> Tidy:
        raise NotImplementedError

    def _json_content(self) -> dict[str, Any]:
        raise NotImplementedError

    def _page_names(self) -> dict[str, Any]:
        """What else its page needs, such as plots of its own."""
        return {}
