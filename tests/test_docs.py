"""The tutorials run as written, and the manual's links and names are real."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest

import affetto

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if page.name.startswith("tutorial")], ids=lambda p: p.stem)
def test_a_tutorial_runs(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    blocks, names = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            result = command(*arguments)
            assert (program, result.status) == ("affetto", 0), result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8"))
    assert [name for name in affetto.__all__ if name not in listed or not getattr(affetto, name).__doc__] == []
