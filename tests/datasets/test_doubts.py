"""Tables with a column that could pass for another."""

import numpy as np
import pytest

NUMBERED = [str(n) for n in range(1, 31)]
PAIRS = [(f"t{n}", f"t{n + 1}") for n in range(40)]


def text(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("header", "ending"),
    [("id,stimulus", ""), ("id,x", ""), ("no,stimulus", ""), ("track,file", ""), ("track,filename", ".wav")],
)
def test_row_numbers_do_not_pass_for_numbered_tracks(table, header, ending):
    rows = [(n + 1, f"{7 * n % 30 + 1}{ending}", n / 30) for n in range(30)]
    with pytest.raises(ValueError, match=r"both .* name audio files"):
        table(text(f"{header},valence", rows), NUMBERED)


def test_nor_do_they_where_a_few_stimuli_are_repeated(table):
    rows = [(n + 1, n // 5, n % 5 + 1, n / 30) for n in range(30)]
    with pytest.raises(ValueError, match=r"both .* name audio files"):
        table(text("id,rater,stimulus,valence", rows), NUMBERED)


@pytest.mark.filterwarnings("ignore:.*is left out")
def test_the_column_that_names_far_more_audio_is_the_track_and_ratings_are_not(table):
    files = [str(n) for n in range(4, 124, 4)]
    assert table(text("id,clip,valence", [(n, name, 0.5) for n, name in enumerate(files)]), files).tracks == files
    assert table(text("id,liking", [(name, 4 + 4 * (n % 2)) for n, name in enumerate(files)]), files).tracks == files


@pytest.mark.filterwarnings("ignore:.*is ignored")
def test_a_comment_or_a_pair_repeated_by_chance_makes_no_dimension(table):
    rows = [(*pair, "arousal" if n % 4 == 3 else "ok" if n % 2 else "hard") for n, pair in enumerate(PAIRS)]
    assert table(text("winner,loser,comment", [*rows, (*PAIRS[0], "ok")])).dimensions == ["score"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("block", ("valence_block", "arousal_block")), ("block", ("happiness", "tension"))],
)
def test_dimensions_under_another_name_or_code_are_not_merged(table, name, values):
    with pytest.raises(ValueError, match=f'"{name}" may say what was judged'):
        table(text(f"winner,loser,{name}", [(*pair, values[n // 20]) for n, pair in enumerate(PAIRS)]))


@pytest.mark.parametrize(
    ("name", "times", "cause"),
    [
        ("time", [1, 2], "only one or two times"),
        ("time", [f"{t // 60}.{t % 60:02}" for t in range(150)], "minutes.seconds"),
        ("time", [f"{t // 60}.{t % 60:02}" for t in range(0, 180, 15)], "minutes.seconds"),
        ("elapsed_time", [0, 0.5, 1, 1.5], "looks like the time of a curve"),
    ],
)
def test_doubtful_times_are_refused(table, name, times, cause):
    rows = [(who, track, time, n) for who in "ab" for track in "xy" for n, time in enumerate(times)]
    with pytest.raises(ValueError, match=cause):
        table(text(f"participant,track,{name},valence", rows))


def test_a_median_stands_in_for_a_mean_and_no_column_vanishes_without_a_word(table):
    names = "Valence M,Valence (S.D.),valence_ci95,valence_ci_lo,valence_median,arousal_median,error,low_arousal"
    with pytest.warns(UserWarning, match='"error" holds a count or a measure of spread'):
        labels = table(f"track,{names}\nx,1,2,3,4,5,6,7,8\n")
    assert (labels.dimensions, labels.values.tolist()) == (["valence", "arousal", "low_arousal"], [[1, 6, 8]])


@pytest.mark.filterwarnings("ignore:.*is ignored")
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("tracks", "rows"), [(6, 120), (30, 400)])
def test_a_column_is_refused_only_if_the_answers_depend_on_it(table, seed, tracks, rows):
    rng = np.random.default_rng(seed)
    pairs = np.array([rng.choice(tracks, 2, replace=False) for _ in range(rows)])
    kind, quality = rng.integers(2, size=rows), np.arange(tracks) / tracks

    def judged(scores):
        order = np.argsort(scores + rng.normal(0, 0.15, pairs.shape))
        names = np.array(["easy", "hard"])[kind]
        return text("winner,loser,type", zip(*np.take_along_axis(pairs, order, 1).T, names, strict=True))

    assert len(table(judged(quality[pairs])).pairs) == rows
    with pytest.raises(ValueError, match='"type" may say what was judged'):
        table(judged(np.where(kind[:, None], quality[pairs], -quality[pairs])))


def test_the_same_pairs_under_two_codes_are_refused_if_the_answers_differ(table):
    rows = [(*pair, 1) for pair in PAIRS] + [(*pair[:: 1 if n % 3 else -1], 2) for n, pair in enumerate(PAIRS)]
    with pytest.raises(ValueError, match='"question" may say what was judged'):
        table(text("winner,loser,question", rows))
    with pytest.warns(UserWarning, match="but is ignored"):
        assert table(text("winner,loser,question", rows), winner="winner", loser="loser").dimensions == ["score"]


@pytest.mark.filterwarnings("ignore:.*is left out")
def test_row_numbers_and_ratings_are_no_rivals_of_a_column_of_numbered_tracks(table):
    assert table("no,song,joy\n1,3,0.5\n2,1,0.1\n3,2,0.2\n", "123").tracks == ["3", "1", "2"]
    assert table("id,joy\n3,1\n1,2\n2,2\n", "123").tracks == ["3", "1", "2"]
