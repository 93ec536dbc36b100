"""The listening page's tables: their log is no dimension, and practice does not count."""

import numpy as np
import pytest
import soundfile

import affetto
from affetto.audio.fingerprint import fingerprint, old_fingerprints
from affetto.datasets.join import join

pytestmark = pytest.mark.filterwarnings("error")

LOG = "trial,phase,answered_at,response_time,consented_at"
WHEN = "2026-05-04T10:00:00.000Z,4.2,"
RATINGS = f"""track,dimension,rating,participant,start,duration,played,{LOG}
z,valence,1,ann,30,10,10,1,practice,{WHEN}
x,valence,0.5,ann,30,10,3,2,main,{WHEN}
y,valence,-1,ann,0,6.5,3,3,main,{WHEN}
x,valence,1,ann,30,10,3,4,repeat,{WHEN}
z,valence,,bob,30,10,0,1,main,{WHEN}
x,valence,-0.25,bob,60,10,3,2,main,{WHEN}
"""


def test_each_side_of_a_comparison_has_its_own_duration(table):
    labels = table(f"""a,b,choice,dimension,participant,start_a,start_b,duration,duration_a,duration_b,played_a,played_b,{LOG}
p,q,a,valence,ann,30,30,10,10,10,2,2,1,practice,{WHEN}
x,y,a,valence,ann,30,0,10,10,6.5,2,2,2,main,{WHEN}
y,z,b,valence,ann,0,0,7,6.5,7,2,2,3,main,{WHEN}
y,x,b,valence,ann,0,30,10,6.5,10,2,2,4,repeat,{WHEN}
x,w,a,valence,ann,30,30,10,,,,,,,,,
""")  # noqa: E501
    assert labels.tracks == ["x", "y", "z", "w"] and labels.pairs.tolist() == [[0, 1], [2, 1], [0, 1], [0, 3]]
    assert labels.excerpts == [(30, 10), (0, 6.5), (0, 7), (30, 10)]


def test_ratings_belong_to_the_excerpts_that_were_heard(table, tmp_path):
    joined = join(table(RATINGS, "xy"), tmp_path / "music")
    assert joined.labels.dimensions == ["valence"] and joined.labels.values.tolist() == [[0.75], [-1], [-0.25]]
    assert joined.labels.excerpts == [(30, 10), (0, 6.5), (60, 10)]
    assert [path.stem for path in joined.paths] == ["x", "y", "x"]
    assert joined.labels.keep([2]).excerpts == [(60, 10)]
    respelt = join(table(RATINGS + f"x.wav,arousal,1,bob,60,10,3,3,main,{WHEN}\n", "xy"), tmp_path / "music").labels
    assert len(respelt.tracks) == 3 and respelt.values[2].tolist() == [-0.25, 1]


def test_a_column_of_the_log_can_be_asked_for(table):
    assert table(RATINGS, speed="response_time", dimension="").dimensions == ["speed"]


def test_slider_samples_are_averaged_into_steps(table):
    rows = [
        f"x,valence,{30 + i / 10},{i / 10 if phase == 'main' else -1},ann,30,1,1,1,{phase},{WHEN}"
        for phase in ("practice", "main")
        for i in range(10)
    ]
    rows.append(f"y,valence,,,ann,30,1,0,3,main,{WHEN}")
    labels = table("\n".join([f"track,dimension,time,rating,participant,start,duration,played,{LOG}", *rows]))
    assert labels.tracks == ["x"] and labels.times[0].tolist() == [30, 30.5]
    assert labels.values[0][:, 0] == pytest.approx([0.2, 0.7])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n".join(RATINGS.splitlines()[:2]), "only practice trials"),
        (RATINGS.replace(",0,6.5", ",0,"), "row 4: start must be 0 or more and duration positive"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(table, text, cause):
    with pytest.raises(ValueError, match=cause):
        table(text)


def test_other_tables_keep_a_column_named_phase():
    labels = affetto.read_labels({"track": ["x", "y"], "phase": [0.1, 0.2], "played": [3, 4]})
    assert labels.dimensions == ["phase", "played"] and labels.excerpts == []


def test_a_rating_of_audio_that_another_song_has_replaced_is_named_and_not_used(tmp_path):
    def write(name, seed):
        soundfile.write(tmp_path / name, np.random.default_rng(seed).uniform(-1, 1, 2000), 22050)
        return fingerprint(tmp_path / name)

    rows = [
        ("x.wav", 0.5, write("x.wav", 0)),
        ("x.wav", -1, write("x.wav", 1)),
        ("y.wav", 0.25, write("y.wav", 2) + " 0.0 3.0"),
        ("z.wav", 1, write("z.wav", 3) and next(old_fingerprints(tmp_path / "z.wav"))),
        ("w.wav", 1, write("w.wav", 4)),
        ("v.wav", 0, write("v.wav", 5) and ""),
    ]
    write("w.wav", 6)
    (tmp_path / "mine.csv").write_text(
        "track,dimension,rating,participant,start,duration,fingerprint,phase,answered_at\n"
        + "".join(f"{tmp_path / name},valence,{rating},,,,{key},main,\n" for name, rating, key in rows)
    )
    joined = join(affetto.read_labels(tmp_path / "mine.csv", audio=tmp_path), tmp_path)
    assert [path.stem for path in joined.paths] == ["x", "y", "z", "v"]
    assert joined.labels.values.ravel().tolist() == [-1, 0.25, 1, 0]
    first, second = joined.problems
    assert "row 2" in first and "x.wav is not the audio that was rated" in first and "row 6" in second
