"""The tutorials run as written, and the manual's commands, links and names are real."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest

import affetto
from affetto.cli import _parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("benchmarks/**/*.md"))]
TUTORIALS = ["library", "study", "time-series"]  # the guides that need no data of the reader's

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def code_blocks(page):
    """The language and the text of each block of code. One marked `shell` needs the reader's own music."""
    return re.findall(r"^```(sh|shell|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def command_lines(code):
    return [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()]


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_runs(name, command, tmp_path, monkeypatch):
    if name == "time-series":
        pytest.importorskip("pyts")  # it needs Numba, which has no wheel for Intel Macs
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    blocks, names = code_blocks(ROOT / f"docs/guides/{name}.md"), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(compile(code, f"{name}.md", "exec"), names)
        for program, *arguments in command_lines(code) if language == "sh" else ():
            result = command(*arguments)
            assert (program, result.status) == ("affetto", 0), result.err


def test_every_command_in_the_manual_has_real_options():
    shell = [code for page in PAGES for language, code in code_blocks(page) if language != "python"]
    commands = [words[1:] for code in shell for words in command_lines(code) if words[:1] == ["affetto"]]
    assert commands
    for arguments in commands:
        assert _parser(arguments).parse_args(arguments).run


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_benchmarks_that_pages_name_exist():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    files = re.findall(r"`(benchmarks/[\w/.]+)`", text)
    modules = [name.replace(".", "/") for name in re.findall(r"python -m (benchmarks[\w.]+)", text)]
    assert files
    assert modules
    assert [name for name in files if not (ROOT / name).exists()] == []
    assert [name for name in modules if not (ROOT / name).is_dir() and not (ROOT / f"{name}.py").exists()] == []


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: affetto\.(\w+)$", (ROOT / "docs/reference/api.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(affetto.__all__)
    assert [name for name in listed if not getattr(affetto, name).__doc__] == []
