"""The rules that hold for the options of every command."""

import re

import pytest

from affetto.cli import COMMANDS


@pytest.mark.parametrize(
    "line",
    [
        "playlist music --mood sad --mood calm",
        "playlist music --from sad --to calm --to happy",
        "playlist music -n 20 --count=3",
        "similar music --to a.mp3 --to b.mp3",
        "score music -o a.csv --output b.csv",
        "train music labels.csv -o a -o b",
        "map music --port 1 --port 2",
    ],
)
def test_an_option_with_one_value_cannot_be_repeated(command, capsys, line):
    with pytest.raises(SystemExit, match="2"):
        command(*line.split())
    assert "is given twice" in capsys.readouterr().err


def test_help_lists_each_command_once_under_its_reader(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        command("--help")
    groups = re.findall(r"commands for .*:\n((?:  .*\n)+)", capsys.readouterr().out)
    names = [[line.split()[0] for line in group.splitlines()] for group in groups]
    assert [group[0] for group in names] == ["score", "annotate", "gram"]
    assert [name for group in names for name in group] == COMMANDS
