import io
import random
import warnings

import numpy as np
import openpyxl
import pytest

import affetto
from affetto.datasets.labels import Comparisons, Curves, Ratings, read_labels

RATINGS = "track,valence,arousal\nCafé,-0.5,0.125\n007,0.25,\nseñor,1,-1\n"
PAIRS = "a,b,choice,dimension,participant,count\nx,y,a,Valence,Ann,2\ny,z,B,arousal,ann,1\nz,x,tie,valence,Bo,3\n"
CURVES = "track,time,valence\nb,1.5,0.3\na,0.5,0.2\na,0,0.1\nb,0,0.4\na,0.5,0.2\n"


@pytest.fixture
def read(tmp_path):
    def read(*contents, names=("labels.csv", "more.csv")):
        for name, content in zip(names, contents, strict=False):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return affetto.read_labels([tmp_path / name for name in names[: len(contents)]])

    return read


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def judgements(labels):
    names = np.array(labels.tracks)[labels.pairs]
    return [(*pair, weight) for pair, weight in zip(names.tolist(), labels.weight, strict=True)]


def test_choices_ties_and_counts(read):
    labels = read(PAIRS + "x,unheard,skip,other,Cy,1\nx,never,a,other,Cy,0\n")
    assert judgements(labels) == [("x", "y", 2), ("z", "y", 1), ("z", "x", 1.5), ("x", "z", 1.5)]
    assert (labels.tracks, labels.excerpts) == (["x", "y", "z"], [None] * 3)
    assert (labels.dimensions, labels.dimension.tolist()) == (["valence", "arousal"], [0, 1, 0, 0])
    assert (labels.participants, labels.participant.tolist()) == (["Ann", "Bo"], [0, 0, 1, 1])
    assert labels.row.tolist() == [2, 3, 4, 4]


def test_one_dimension_and_some_tracks(read):
    labels = read(PAIRS)
    arousal = labels.of("arousal")
    assert (arousal.tracks, arousal.dimensions, arousal.dimension.tolist()) == (
        labels.tracks,
        ["arousal"],
        [0],
    )
    assert judgements(arousal) == [("z", "y", 1)]
    for which in ([True, False, True], [2, 0]):
        assert judgements(labels.keep(which)) == [("z", "x", 1.5), ("x", "z", 1.5)]
    assert labels.keep([]).pairs.shape == (0, 2)
    with pytest.raises(ValueError, match="only valence, arousal"):
        labels.of("tension")


@pytest.mark.parametrize("text", ["2,10\n10,3\n", "Notes\n\n2;10\r\n10;3", "\t2\t10\n\t10\t3\n", "2,10,\n10,3,\n"])
def test_two_bare_columns_are_winner_and_loser(read, text):
    labels = read(text)
    assert judgements(labels) == [("2", "10", 1), ("10", "3", 1)]
    assert labels.dimensions == ["score"]


@pytest.mark.parametrize("names", [("a", "b", "c"), ("track 1", "track 2", "song 3")])
def test_bare_names_that_look_like_a_header(read, names):
    x, y, z = names
    assert judgements(read(f"{x},{y}\n{y},{z}\n")) == [(x, y, 1), (y, z, 1)]


def test_a_second_worksheet_of_labels_is_pointed_out(read):
    with pytest.warns(UserWarning, match="only one worksheet"):
        labels = read(workbook([["track", "joy"], [2, 1]], [["track", "awe"], [2, 0]]))
    assert (labels.tracks, labels.dimensions) == (["2"], ["joy"])


def test_each_excerpt_of_a_name_is_a_track(read):
    labels = read("a,b,choice,Start A,start_b,duration\nx,y,a,0,5,10\nx,x,b,0.0,0:20,10\nx,y,a,,,\n")
    assert labels.tracks == ["x", "y", "x", "x", "y"]
    assert labels.excerpts == [(0, 10), (5, 10), (20, 10), None, None]
    assert labels.pairs.tolist() == [[0, 1], [2, 0], [3, 4]]


def test_several_tables_of_comparisons(read):
    labels = read(PAIRS, "winner,loser,dimension\nw,x,arousal\n")
    assert judgements(labels.of("arousal")) == [("z", "y", 1), ("w", "x", 1)]
    assert len(set(labels.row)) == 4
    with pytest.warns(UserWarning, match="count as one dimension"):
        read("x,y\n", "y,z\n")
    with pytest.raises(ValueError, match="different kinds"):
        read(RATINGS, CURVES)


def test_a_misspelt_column_is_pointed_out(read):
    with pytest.warns(UserWarning, match='did you mean "dimension"'):
        read("winner,loser,dimensions\nx,y,tension\n")


UNTIDY = {
    "plain": RATINGS,
    "semicolons and decimal commas": RATINGS.replace(",", ";").replace(".", ","),
    "separator hint": "sep=;\n" + RATINGS.replace(",", ";"),
    "tabs in UTF-16": RATINGS.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": RATINGS.encode("utf-16-le"),
    "byte-order mark": RATINGS.encode("utf-8-sig"),
    "Windows": RATINGS.replace("\n", "\r\n").encode("cp1252"),
    "preamble": "Song ratings\nfile,ratings.csv\n" + RATINGS,
    "separated by spaces": RATINGS.replace(",", " "),
    "old Mac line ends": RATINGS.replace("\n", "\r"),
    "spaces": RATINGS.replace(",", " , "),
    "capitals": RATINGS.replace("track,valence", "Track,VALENCE"),
    "titles and notes": "Ratings, final\n\n" + RATINGS.replace("\n", "\n,,\n") + "# the end\n",
    "header again": RATINGS.replace("señor", "track,valence,arousal\nseñor"),
    "typography": RATINGS.replace("-", "−").replace("0.25,", "25%,n/a").replace("0.125", '"0,125"'),
    "data frame index": ",track,valence,arousal\n0,Café,-0.5,0.125\n1,007,0.25\n2,señor,1,-1\n",
    "workbook": workbook(
        [["Read me"]],
        [
            ["Ratings"],
            [],
            ["track", "valence", "arousal"],
            ["Café", -0.5, 0.125],
            ["007", 0.25],
            ["señor", 1, -1],
        ],
    ),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_read_the_same(read, form):
    labels = read(UNTIDY[form])
    assert isinstance(labels, Ratings)
    assert (labels.tracks, labels.dimensions) == (["Café", "007", "señor"], ["valence", "arousal"])
    np.testing.assert_array_equal(labels.values, [[-0.5, 0.125], [0.25, np.nan], [1, -1]])


@pytest.mark.parametrize("name", ["Rinu 👩‍🎨 ✅", "搭阔阿捞搭阔阿捞", "Кино", "a b; c|d", '12" mix'])
def test_utf8_is_never_taken_for_something_else(read, name):
    assert read(f"track,valence\n{name},1\nseñor,2\n").tracks == [name, "señor"]


def test_text_columns_are_left_out_and_participants_averaged(read):
    with pytest.warns(UserWarning, match='"title" holds text'):
        labels = read("track,title,participant,joy\na,Blue,1,0.2\nb,Red,1,1\na,Blue,2,0.4\nc,Tan,1,\n")
    assert (labels.tracks, labels.dimensions) == (["a", "b"], ["joy"])
    np.testing.assert_allclose(labels.values, [[0.3], [1]])


def test_a_table_of_scores_reads_as_ratings(read):
    labels = read("track,path,joy,joy_se,mood\nx,m/x.mp3,0.5,0.2,calm\n")
    assert (labels.dimensions, labels.values.tolist()) == (["joy"], [[0.5]])


def test_deam_static_files(read):
    labels = read(
        "song_id, valence_mean, valence_std, arousal_mean, arousal_std\n2,3,0.9,9,0.6\n",
        "song_id, valence_mean, valence_std, valence_ max_mean, arousal_mean, arousal_min_mean\n2001,5,1,8,1,2\n",
    )
    assert (labels.tracks, labels.dimensions) == (["2", "2001"], ["valence", "arousal"])
    np.testing.assert_array_equal(labels.values, [[-0.5, 1], [0, -1]])


def test_curves_are_sorted_and_may_have_gaps(read):
    labels = read(CURVES)
    assert isinstance(labels, Curves)
    assert labels.tracks == ["b", "a"]
    assert [times.tolist() for times in labels.times] == [[0, 1.5], [0, 0.5]]
    assert [values.tolist() for values in labels.keep([1]).values] == [[[0.1], [0.2]]]


def test_deam_curve_files(read):
    header = "song_id,sample_15000ms,sample_15500ms,sample_16000ms\n"
    with pytest.warns(UserWarning, match='"3" has no arousal at 16 s'):
        labels = read(
            header + "2,.1,.2\n3,.3,.4,.5\n",
            header + "3,-.3,-.4,\n2,-.1,-.2\n",
            names=["valence.csv", "Arousal (1).csv"],
        )
    assert (labels.tracks, labels.dimensions) == (["2", "3"], ["valence", "arousal"])
    np.testing.assert_array_equal(labels.times, [[15, 15.5]] * 2)
    np.testing.assert_array_equal(labels.values, [[[0.1, -0.1], [0.2, -0.2]], [[0.3, -0.3], [0.4, -0.4]]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (b"\x89PNG\0\0\0\x81\x8d", "not a table"),
        (b"PK\3\4 broken", "not a readable .xlsx"),
        ("winner,loser\n", "no rows"),
        ("1,2,3\n4,5,6\n", "no header"),
        ("one,two,three\n1,2,3\n", 'which column names the tracks.*"one", "two", "three"'),
        ("name,rating\n1,5\n2,3\n", 'which column names the tracks.*"name", "rating"'),
        ("blue,0.5\nred,0.1\n", "no header.*track=1 and valence=2"),
        ("winner,loser\nx,y\n\nz,z\n", 'row 4: "z" is compared with itself'),
        ("winner,loser\nx\n", "row 2: loser is empty"),
        ("winner,loser\nx, y,z\n", "row 2: column 3 has a value but no name"),
        ('winner,loser\nx,"y\nz,w\n', "row 2: a quotation mark is left open"),
        ("winner,loser,count\nx,y,-1\n", 'row 2: count is "-1"'),
        ("winner;loser;count\nx;y;1.250\n", "thousands"),
        ("a,b\nx,y\n", "need a column choice"),
        ("a,b,choice\nx,y,1\n", 'row 2: choice is "1"'),
        ("a,b,choice\nx,y,skip\n", "no comparisons"),
        ("a,b,choice,start_a\nx,y,a,1\n", "start_b and duration"),
        ("a,b,choice,start_a,start_b,duration\nx,y,a,1,1,0\n", "row 2: .* duration positive"),
        ("track,joy,Joy\nx,1,2\n", 'two columns are named "joy"'),
        ("track,joy\nx,1\ny,high\n", 'row 3: joy is "high"'),
        ("track,joy\nx,1e308\n", "too large"),
        ("track,joy\nx,inf\n", "not a finite number"),
        ("track,joy\nx,0,5\n", "row 2: column 3"),
        ('track,joy\nx,"1,234"\n', "thousands"),
        ("track,joy\n,1\n", "no track"),
        ("track,joy\nx,1\nx,2\n", 'row 3: "x" has a second joy, after .*row 2'),
        ("song_id,valence_mean\n2,0.5\n", "1 to 9"),
        ("track,time,joy\nx,0,1\nx,0,2\n", "second joy at 0 s"),
        ("track,time,joy\nx,0,1\nx,500,2\n", "500 s apart.*time_ms="),
        ("track,time,joy\nx,-0.5,1\n", 'row 2: time is "-0.5"'),
    ],
)
def test_faults_are_named_with_their_place(read, content, message):
    with pytest.raises(ValueError, match=r"labels\.csv.*" + message):
        read(content)


def test_a_long_table_matches_its_rows(read, rng):
    pairs = np.array([rng.choice(300, 2, replace=False) for _ in range(2000)]).astype(str).tolist()
    text = "winner,loser,note\n" + "".join(f"{a},{b}{',late' * (i > 1500)}\n" for i, (a, b) in enumerate(pairs))
    assert judgements(read(text)) == [(a, b, 1) for a, b in pairs]


def test_mangled_tables_give_valid_labels_or_a_message(read):
    rng = random.Random(0)
    wide = "song_id,sample_0ms,sample_500ms\n2,.1,.2\n3,.3\n"
    heard = "a,b,choice,start_a,start_b,duration\nx,y,a,0,5,10\n"
    long = "Rater,SongId,ms,scale,value\np,2,0,valence,1\np,2,200,valence,2\np,2,0,arousal,3\np,2,200,arousal,4\n"
    slow = "clip,Time,joy (mean),joy sd\nx,0.2,1,1\nx,1.2,2,1\nx,2.2,4,1\nx,3.2,3,1\n"
    texts = (RATINGS, PAIRS, CURVES, wide, heard, long, slow, "x,y\ny,z\n")
    seeds = [text.encode() for text in texts] + [UNTIDY["workbook"]]
    pieces = b', ; " \n \r \t \0 \xff # - . : % 1e308 -1e308 99999999999999999999 nan tie skip time track'.split(b" ")
    accepted = 0
    for _ in range(450):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 0, 1, 3, 20])] = rng.choice([*pieces, b"", data[at // 2 : at]])
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                labels = read(bytes(data))
        except ValueError as error:
            assert "labels.csv" in str(error), data
            continue
        accepted += 1
        assert labels.tracks and all(labels.tracks) and labels.dimensions, data
        if isinstance(labels, Comparisons):
            assert set(labels.pairs.ravel()) == set(range(len(labels.tracks))), data
            assert (labels.weight > 0).all() and (labels.pairs[:, 0] != labels.pairs[:, 1]).all(), data
        elif isinstance(labels, Curves):
            assert all((np.diff(times) > 0).all() for times in labels.times), data
            assert np.isfinite(np.concatenate(labels.values)).all(), data
        else:
            assert np.isfinite(labels.values).any(axis=1).all(), data
    assert 60 < accepted < 390


def test_published_tables(data):
    musav = read_labels(data / "musav" / "comparisons.csv")
    assert (len(musav.tracks), musav.weight.sum(), len(set(musav.row))) == (2092, 12415, 12415)
    assert read_labels(data / "baseball.csv").weight.sum() == 21 * 13
    assert np.shape(read_labels(data / "deam" / "clip_curves.csv").values) == (113, 60, 2)


def test_tables_on_different_scales_are_not_averaged():
    def table(who, values):
        return {"participant": [who] * 10, "track": list("abcdefghij"), "valence": values}

    slider = np.linspace(-1, 1, 10)
    with pytest.raises(ValueError, match="from 1 to 9 in <table 1>, and from -1 to 1 in <table 0>"):
        read_labels([table("p", slider), table("q", 5 + 4 * slider)])
    assert len(read_labels([table("p", slider), table("q", slider / 10)]).tracks) == 10


def test_codes_that_are_taken_for_one_participant_are_named():
    with pytest.warns(UserWarning, match='"01" and "1" are taken for one'):
        labels = read_labels({"winner": list("abc"), "loser": list("bca"), "participant": ["01", "1", "2"]})
    assert labels.participants == ["01", "2"]
