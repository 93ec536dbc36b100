import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from affetto import read_labels
from affetto.web.answer import COLUMNS, FIRST_COLUMNS, Answer
from affetto.web.answers import AnswerTable

MOMENT = "2026-05-04T10:00:00.000Z"
LOG = {"trial": 1, "phase": "main", "answered_at": MOMENT, "response_time": 4.5, "consented_at": MOMENT}
ASKED = {"dimension": "valence", "participant": "ann", **LOG}
HEARD = {"start_a": 30, "start_b": 0, "duration": 10, "duration_a": 10, "duration_b": 10, "played_a": 2, "played_b": 3}
HEADER, OLD_HEADER = (",".join(columns).encode() + b"\n" for columns in (COLUMNS["comparisons"], FIRST_COLUMNS))


def changed(answer, choice=None, **cells):
    return Answer(answer.cells | cells, {None: choice} if choice else answer.values)


def line(answer, columns=COLUMNS["comparisons"]):
    return answer.lines(columns)[0]


def curve(track, level=0.5):
    cells = ASKED | {"track": track, "start": 30, "duration": 1, "played": 1}
    return Answer(cells, {round(30 + i / 10, 1): level - i / 8 for i in range(10)})


FIRST = Answer(ASKED | HEARD | {"a": "é, 1.wav", "b": "=2.wav"}, {None: "a"})
SECOND = changed(FIRST, a="3.wav", choice="tie")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.csv"


def backup(path):
    return path.with_name(f"{path.name}.backup")


def filled(path, count):
    table, answers = AnswerTable(path, "comparisons", 10), [changed(FIRST, a=f"{n}.wav") for n in range(count)]
    for answer in answers:
        table.add(answer)
    return table, answers


def test_answers_read_back_as_comparisons_and_stay_text(path):
    table = AnswerTable(path, "comparisons", 10)
    answers = [changed(FIRST, participant='@x"; y'), SECOND, changed(FIRST, "skip", b="4.wav")]
    for answer in answers * 2:
        table.add(answer)
    assert AnswerTable(path, "comparisons", 10).read() == answers
    assert b",'=2.wav," in path.read_bytes() and b",\"'@x" in path.read_bytes()
    labels = read_labels(path)
    assert labels.tracks == ["é, 1.wav", "=2.wav", "3.wav"] and labels.participants == ['@x"; y', "ann"]
    assert labels.excerpts == [(30, 10), (0, 10), (30, 10)] and labels.weight.tolist() == [1, 0.5, 0.5]


def test_an_answer_is_synced_and_a_failed_one_leaves_nothing(path, monkeypatch):
    table, synced = AnswerTable(path, "comparisons", 10), []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()))
    table.add(FIRST)
    assert synced == [HEADER + line(FIRST) + b"\n"] * 2  # the table, then its backup

    def full(_):
        raise OSError("no space")

    monkeypatch.setattr(os, "fsync", full)
    for change in (lambda: table.add(SECOND), lambda: table.undo(FIRST)):
        with pytest.raises(OSError, match="no space"):
            change()
        assert path.read_bytes() == synced[0]


def test_the_files_are_read_again_only_when_something_else_has_changed_them(path, monkeypatch):
    (table, answers), other, read = filled(path, 3), AnswerTable(path, "comparisons", 10), []
    read_bytes = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda file: read.append(file) or read_bytes(file))
    assert table.add(SECOND) and table.add(SECOND) and table.of(" Ann") == [*answers, SECOND] and not read
    assert other.add(FIRST) and not table.add(changed(FIRST, "b"))
    assert table.of("ann") == [*answers, SECOND, FIRST] and table.of("bob") == [] and read


def test_undo_takes_only_the_participants_own_last_answer(path):
    table, other = AnswerTable(path, "comparisons", 10), AnswerTable(path, "comparisons", 10)
    later = [changed(SECOND, participant="bob"), changed(SECOND, dimension="arousal")]
    for answer in (FIRST, SECOND, *later):
        other.add(answer)
    assert not table.undo(FIRST)
    assert table.undo(changed(SECOND, participant="Ann")) and table.undo(SECOND)
    assert other.read() == [FIRST, *later]


@pytest.mark.parametrize("columns", [COLUMNS["comparisons"], FIRST_COLUMNS], ids=["new", "old"])
def test_a_line_cut_anywhere_is_dropped_and_a_whole_one_kept(path, columns):
    header, second, first = ",".join(columns).encode() + b"\n", line(SECOND, columns), line(FIRST, columns)
    whole = line(changed(FIRST, b="4.wav"), columns)
    no_consent = whole.removesuffix(MOMENT.encode())
    for length in {*range(1, len(whole))} - {len(no_consent)}:
        backup(path).unlink(missing_ok=True)
        path.write_bytes(header + second + b"\n" + whole[:length])
        with pytest.warns(UserWarning, match="cut short"):
            AnswerTable(path, "comparisons", 15).add(FIRST)
        assert path.read_bytes() == header + second + b"\n" + first + b"\n"
    for kept in (header + whole, header + no_consent, header + b"x,y,a,v" + b"," * (len(columns) - 4), header.strip()):
        backup(path).unlink()
        path.write_bytes(kept)
        AnswerTable(path, "comparisons", 10).add(FIRST)
        assert path.read_bytes() == kept + b"\n" + first + b"\n"


def test_a_table_saved_by_a_spreadsheet_is_continued(path):
    saved = '\ufeff"A","b",choice,dimension,participant,start_a,start_b,duration\r\n'
    saved += '"é, 1.wav",=2.wav,A,Valence,Ann,30.0,0.0,10.0\r\n,,,,,,,\r\n'
    path.write_bytes(saved.encode())
    table = AnswerTable(path, "comparisons", 10)
    table.add(FIRST)
    table.add(SECOND)
    assert path.read_bytes() == saved.encode() + line(SECOND, FIRST_COLUMNS) + b"\r\n"
    assert len(read_labels(path).pairs) == 3
    path.unlink()
    assert len(AnswerTable(path, "comparisons", 10, restore=True).read()) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"winner,loser\nx,y\n", "another layout"),
        (b"a,b,choice", "another layout"),
        (b"\n", "another layout"),
        (bytes(range(256)), "another layout"),
        (HEADER.replace(b",", b";"), "with commas"),
        (HEADER.decode().encode("utf-16"), "UTF-8"),
        (HEADER + line(FIRST).decode().encode("cp1252") + b"\n", "row 2: not UTF-8"),
        (OLD_HEADER + b"x,y,maybe,valence,,0,0,10\n", 'row 2: choice is "maybe"'),
        (OLD_HEADER + b"x,y,a,valence,,soon,0,10\n", 'row 2: start_a is "soon"'),
        (OLD_HEADER + b"x,y,a\nx,y", "row 2: has 3 cells"),
    ],
)
def test_another_layout_is_refused_untouched(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        AnswerTable(path, "comparisons", 10)
    assert path.read_bytes() == content and list(path.parent.iterdir()) == [path]


def test_two_processes_that_add_and_undo_lose_nothing(path):
    script = """
import sys
from affetto.web.answers import Answer, AnswerTable
table = AnswerTable(sys.argv[1], "comparisons", 10)
heard = dict(start_a=0, start_b=0, duration=10)
print(flush=True), input()
for n in range(60):
    answer = Answer(dict(heard, a=f"{n}.wav", b="x.wav", dimension="valence", participant=sys.argv[2]), {None: "a"})
    table.add(answer)
    assert n % 2 == 0 or table.undo(answer)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", script, path, "ann"], **pipes) as ann,
        subprocess.Popen([sys.executable, "-c", script, path, "bob"], **pipes) as bob,
    ):
        ann.stdout.readline(), bob.stdout.readline()
        ann.stdin.write(b"\n"), bob.stdin.write(b"\n")
        ann.stdin.flush(), bob.stdin.flush()
    assert ann.returncode == bob.returncode == 0
    found = sorted(
        (answer.cells["participant"], answer.tracks[0]) for answer in AnswerTable(path, "comparisons", 10).read()
    )
    assert found == sorted((name, f"{n}.wav") for name in ("ann", "bob") for n in range(0, 60, 2))


@pytest.mark.filterwarnings("ignore:.*no longer holds")
def test_requests_inside_an_editors_save_cost_no_answer(path):
    _, answers = filled(path, 2)
    saved = path.read_bytes()
    for written in range(len(HEADER) - 5, len(saved)):
        for file in (path, backup(path)):
            file.write_bytes(saved)
        table, reported = AnswerTable(path, "comparisons", 10), []
        with path.open("wb", buffering=0) as editor:
            editor.write(saved[:written])
            with suppress(OSError, ValueError):  # the page is told, and keeps the pair
                table.read()
                table.add(SECOND)
                reported.append(SECOND)
            editor.write(saved[written:])
        assert path.read_bytes().startswith(saved)
        assert {a.identity for a in AnswerTable(backup(path), "comparisons", 10).read()} >= {
            a.identity for a in answers + reported
        }


def test_a_stale_copy_is_noticed_and_its_answers_can_be_restored(path):
    table, answers = filled(path, 3)
    stale = path.read_bytes()
    undone = changed(SECOND, b="4.wav")
    table.add(SECOND), table.add(undone), table.undo(undone)
    assert not table.notice
    path.write_bytes(stale)
    with pytest.warns(UserWarning, match="no longer holds 1 of the saved answers.*--restore"):
        assert table.read() == answers
    with pytest.warns(UserWarning, match="no longer holds 1 "):
        assert AnswerTable(path, "comparisons", 10).read() == answers
    assert AnswerTable(path, "comparisons", 10, restore=True).read() == table.read() == [*answers, SECOND]
    assert not table.notice


def test_an_answer_that_was_changed_after_the_stale_copy_is_restored_in_its_place(path):
    table, (first,) = filled(path, 1)
    stale, later = path.read_bytes(), changed(first, "b", answered_at="2026-05-04T10:00:09.000Z")
    table.undo(first), table.add(later)
    path.write_bytes(stale)
    with pytest.warns(UserWarning, match="no longer holds 1 "):
        assert table.read() == [first]
    assert AnswerTable(path, "comparisons", 10, restore=True).read() == [later]


def test_a_table_with_no_backup_gets_one_and_rows_can_be_taken_out_for_good(path):
    path.write_bytes(HEADER + line(FIRST) + b"\n" + line(SECOND) + b"\n")
    table = AnswerTable(path, "comparisons", 10)
    assert len(read_labels(backup(path)).pairs) == 3
    path.write_bytes(HEADER + line(SECOND) + b"\n")
    backup(path).unlink()
    assert (table.read(), table.notice) == ([SECOND], "")
    path.unlink()
    assert AnswerTable(path, "comparisons", 10, restore=True).read() == [SECOND]


def test_a_corrected_choice_is_not_lost_and_does_not_come_back(path):
    table, _ = filled(path, 3)
    path.write_bytes(path.read_bytes().replace(b",a,valence", b",b,valence", 1))
    corrected = table.read()
    assert (len(corrected), table.notice) == (3, "")
    path.unlink()
    assert AnswerTable(path, "comparisons", 10, restore=True).read() == corrected


@pytest.mark.filterwarnings("ignore:.*no longer holds")
def test_no_edit_of_the_table_takes_an_answer_out_of_the_backup(path):
    table, answers = filled(path, 3)
    stale, bobs = path.read_bytes(), [changed(answer, participant="bob") for answer in answers]
    for answer in bobs:
        table.add(answer)
    path.write_bytes(stale.replace(b"ann", b"Anna"))
    table.read()
    assert AnswerTable(path, "comparisons", 10, restore=True).read()[-3:] == bobs


def test_the_first_answer_to_a_question_stands(path):
    table = AnswerTable(path, "comparisons", 10)
    assert table.add(FIRST) and table.add(changed(FIRST, response_time=9, trial=2))
    assert not table.add(changed(FIRST, "b")) and table.add(changed(FIRST, "b", phase="repeat"))
    assert [answer.values[None] for answer in table.read()] == ["a", "b"]


@pytest.mark.filterwarnings("ignore:.*(no longer holds|cut short)")
@pytest.mark.parametrize("kind", ["ratings", "curves"])
def test_saved_rows_come_back_wherever_the_table_was_cut(path, kind):
    table = AnswerTable(path, kind, 1)
    for answer in (curve("x.wav"), curve("=y.wav", 1.0)):
        table.add(answer if kind == "curves" else Answer(answer.cells, {None: -0.25}))
    table.add(Answer(curve("z.wav").cells, {None: None}))
    saved = path.read_bytes()
    ends = [i + 1 for i, byte in enumerate(saved[:-1]) if byte == ord("\n")]
    for length in [0, *ends, *(end + 20 for end in ends)]:
        backup(path).write_bytes(saved)
        path.write_bytes(saved[:length])
        assert "no longer holds" in AnswerTable(path, kind, 1).notice
        assert not AnswerTable(path, kind, 1, restore=True).notice
        assert path.read_bytes() == saved


def test_a_curve_that_a_power_cut_left_unfinished_gives_way_to_a_whole_one(path):
    table, again = AnswerTable(path, "curves", 1), curve("y.wav", 0.25)
    table.add(curve("x.wav"))
    with path.open("ab") as file:
        file.writelines(row + b"\n" for row in curve("y.wav").lines(table.columns)[:4])
    assert [answer.complete for answer in table.read()] == [True, False]
    assert table.add(again) and table.read() == [curve("x.wav"), again] and not table.notice
    path.unlink()
    assert AnswerTable(path, "curves", 1, restore=True).read() == [curve("x.wav"), again]


def test_curves_stay_whole_when_a_spreadsheet_sorts_their_rows(path):
    table, answers = AnswerTable(path, "curves", 1), [curve("x.wav"), curve("y.wav", 1.0)]
    for answer in answers:
        table.add(answer)
    header, *rows = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(header + b"".join(sorted(rows, key=lambda row: -float(row.split(b",")[2]))))
    assert table.read() == answers and not table.notice
    assert table.undo(answers[1]) and table.read() == answers[:1] and not table.notice
