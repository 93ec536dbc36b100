import unicodedata

import numpy as np
import pytest

from affetto.datasets.join import join, read_groups
from affetto.datasets.labels import read_labels


@pytest.fixture
def joined(tmp_path):
    def joined(text, *files):
        for name in files:
            (tmp_path / "music" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "music" / name).touch()
        (tmp_path / "labels.csv").write_text(text, "utf-8")
        return join(read_labels(tmp_path / "labels.csv"), tmp_path / "music")

    return joined


@pytest.mark.parametrize(
    ("name", "file", "rivals"),
    [
        ("song", "x/song.mp3", ["songs.mp3"]),
        ("song.mp3", "x/song.mp3", ["x/song.flac"]),
        ("x/song", "x/song.mp3", ["y/song.mp3"]),
        ("x\\song.MP3", "x/song.mp3", ["y/song.mp3"]),
        ("song.mp3", "song.mp3", ["y/song.mp3"]),
        ("Mr. Blue", "Mr. Blue.ogg", ["Mr.ogg"]),
        ("BLUE", "blue.ogg", []),
        ("2.0", "2.ogg", ["20.ogg"]),
        ("7", "007.ogg", ["70.ogg"]),
        ("7", "7.ogg", ["007.ogg"]),
        ("1.1", "1.10.ogg", ["1.ogg"]),
        ("0", "000.ogg", []),
        ("Café", unicodedata.normalize("NFD", "Café.ogg"), ["Cafe.ogg"]),
    ],
)
def test_names_find_their_file(tmp_path, joined, name, file, rivals):
    result = joined(f"track,joy\n{name},1\n", file, *rivals)
    assert (result.paths, result.problems) == ([tmp_path / "music" / file], [])


def test_a_full_path_finds_its_file(tmp_path, joined):
    path = tmp_path / "music" / "x" / "song.mp3"
    assert joined(f"track,joy\n{path},1\n", "x/song.mp3", "y/song.mp3").paths == [path]


@pytest.mark.parametrize(
    ("name", "files"),
    [("s", ["a/s.mp3", "b/s.mp3"]), ("s", ["s.flac", "s.mp3"]), ("7", ["007.ogg", "07.ogg"])],
)
def test_a_name_that_fits_two_files_names_both(joined, name, files):
    with pytest.raises(ValueError, match=f"row 2: .* fits both .*{files[0]} and .*{files[1]}".replace("/", ".")):
        joined(f"track,joy\n{name},1\n", *files)


def test_missing_audio_is_counted_and_listed(joined):
    result = joined("a,b,choice\nx,y,a\nblue_moon,x,tie\ny,qq,b\n", "x.wav", "y.wav", "blue moon.flac")
    assert (result.labels.tracks, result.labels.pairs.tolist()) == (["x", "y"], [[0, 1]])
    first, second, total = result.problems
    assert 'row 3: no audio file named "blue_moon"' in first and first.endswith('(closest: "blue moon.flac")')
    assert '"qq"' in second and "closest" not in second
    assert total.startswith("2 of 3 label rows")


def test_labels_with_no_audio_at_all_are_refused(joined):
    with pytest.raises(ValueError, match=r'(?s)none of the labels.*closest: "x\.wav".*the rows of 10 more'):
        joined("track,joy\nx.mp3,1\n" + "".join(f"t{i},1\n" for i in range(29)), "x.wav")


def test_two_spellings_of_a_file_are_one_track(joined):
    result = joined("winner,loser\n2,x\ny,2.0\nX.wav,y\n", "2.wav", "x.wav", "y.wav")
    assert [path.name for path in result.paths] == ["2.wav", "x.wav", "y.wav"]
    assert result.labels.pairs.tolist() == [[0, 1], [2, 0], [1, 2]]
    np.testing.assert_array_equal(joined("track,p,q\nx,1,\ny,3,4\nX,,2\n").labels.values, [[1, 2], [3, 4]])
    curves = joined("track,time,p\nx,1,3\nx,0.5,2\nX,0,1\n").labels
    assert (curves.times[0].tolist(), curves.values[0].ravel().tolist()) == ([0, 0.5, 1], [1, 2, 3])
    with pytest.raises(ValueError, match="compared with itself"):
        joined("winner,loser\n2,2.0\n")
    for text in ("track,p\nx,1\nX,2\n", "track,time,p\nx,0,1\nX,0,2\nx,0.5,1\n"):
        with pytest.raises(ValueError, match=r"row 3: .*other values"):
            joined(text)


@pytest.fixture
def groups(tmp_path):
    def groups(text, paths=("m/2.ogg", "m/a/s.ogg", "m/b/s.ogg", "m/2.ogg")):
        (tmp_path / "groups.csv").write_text(text, "utf-8")
        return read_groups(tmp_path / "groups.csv", paths).tolist()

    return groups


def test_groups_ignore_case_and_keep_the_order_of_numbers(groups):
    assert groups("track,title,artist\n2.0,t,Björk\na/s,u,ABBA\nb/s.ogg,v,BJÖRK\nother,w,Cher\n") == [
        1,
        0,
        1,
        1,
    ]
    assert groups("track,fold\n2,10\n02,7\na/s,9\nb/s,9.0\n") == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("track,artist\n2,x\na/s,\n", "no group for m.a.s.ogg and 1 more"),
        ("track,artist\n2,x\na/s,x\nb/s,x\n2.ogg,y\n", "row 5: .* another group in row 2"),
        ("track,artist\ns,x\n", "fits both"),
        ("track,genre,year\n2,x,1\n", 'which column holds the groups.*"genre", "year".*group=NAME'),
    ],
)
def test_faulty_groups_are_refused(groups, text, message):
    with pytest.raises(ValueError, match=message):
        groups(text)


def test_a_published_table_with_a_missing_sound(data):
    result = join(read_labels(data / "sonancia" / "Arousal_Preferences.csv"), data / "sonancia" / "sounds")
    assert [path.stem for path in result.paths] == result.labels.tracks
    assert len(result.paths) == 39
    assert "6_1_C1_50" in result.problems[0]


def test_participants_who_spell_a_track_differently_are_averaged(joined, tmp_path):
    ratings = joined("participant,track,joy\np,kite,1\nq,Kite,2\nr,Kite,6\np,x,0\nq,x.wav,1\n", "kite.wav", "x.wav")
    assert ratings.labels.values.tolist() == [[3], [0.5]]
    assert read_labels(tmp_path / "labels.csv", audio=tmp_path / "music").values[0].tolist() == [3]
    curves = {"rater": list("ppqq"), "track": ["x", "x", "X", "X"], "time": [0, 0.5] * 2, "joy": [1, 2, 3, 4]}
    assert np.ravel(read_labels(curves, audio=tmp_path / "music").values).tolist() == [2, 3]
