"""Which column is which."""

import json

import numpy as np
import pytest

import affetto
from affetto.datasets.groups import read_groups
from affetto.datasets.labels import Comparisons, Ratings

pytestmark = pytest.mark.filterwarnings("ignore:.*is left out")

NUMBERED = range(1, 31)
LOG = "rt,stimulus,response,trial_index\n1500,x.wav,40,1\n2100,y.wav,75,2\n"


def ratings(labels):
    assert isinstance(labels, Ratings)
    return labels.tracks, dict(zip(labels.dimensions, labels.values.T.tolist(), strict=True))


@pytest.mark.parametrize("files", [None, NUMBERED])
@pytest.mark.parametrize(
    "text",
    [
        "track,valence.,Arousal:\n2,4,5\n3,7,6",
        "Track:,*Valence*,AROUSAL?\n2,4,5\n3,7,6",
        "musicId,Valence(mean),Arousal(mean)\n2,4,5\n3,7,6",
        "Study of moods, 2nd run\n\nmusicId;meanValence;avg arousal\n2;4,0;5\n3;7;6,0",
        "song_id,mean_valence,std_valence,mean_arousal,arousal SD,n\n2,4,1,5,2,9\n3,7,2,6,1,8",
        "number,valence,arousal,TARGET\n2,4,5,HAPPY\n3,7,6,SAD",
        "number,kind,valence,arousal\n2,song,4,5\n3,file,7,6",
        "workerID, SongId, Valence, Arousal\n1,2,3,6\n2,2,5,4\n1,3,7,6",
        "trial,clip_id,valence,valence_rt,arousal,duration\n1,2,4,812,5,30\n2,3,7,790,6,45",
        "participant,track,dimension,rating\np,2,valence,3\nq,2,Valence.,5\np,2,arousal,5\np,3,valence,7\np,3,arousal,6",
        "track,variable,value,confidence\n2,valence,4,1\n3,valence,7,1\n2,Arousal:,5,2\n3,arousal,6,3",
    ],
)
def test_layouts_of_ratings(table, text, files):
    assert ratings(table(text, files)) == (["2", "3"], {"valence": [4, 7], "arousal": [5, 6]})


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("Id,Name,joy\n101,x.wav,1\n102,y.wav,2", None),
        ("Id,Name,joy\n1,x,1\n2,y,2", ["x", "y", 1, 2]),
        ("track,artist,title,joy\n1,Ann,x,1\n2,Bo,y,2", "xy"),
        ("joy,genre,Stück\n1,pop,x\n2,rock,y", "xy"),
        ("clip,joy\nx,1\ny,2", None),
        (",joy,sd\nx,1,3\ny,2,3", None),
    ],
)
def test_the_column_that_names_the_audio_is_the_tracks(table, text, files):
    tracks, values = ratings(table(text, files))
    assert ([name[0] for name in tracks], values) == (["x", "y"], {"joy": [1, 2]})


def test_whole_ratings_are_not_taken_for_numbered_files(table):
    rows = "".join(f"{track % 5 + 1},{31 - track}\n" for track in NUMBERED)
    tracks, values = ratings(table("liking,excerpt\n" + rows, NUMBERED))
    assert (tracks[:2], values["liking"][:2]) == (["30", "29"], [2, 3])
    assert table("track,liking\n500,1\n501,2", NUMBERED).tracks == ["500", "501"]


@pytest.mark.parametrize(
    ("text", "files", "message"),
    [
        (LOG, None, 'log of an experiment.*"rt", "stimulus", "response", "trial_index"'),
        (LOG, "xy", "log of an experiment.*track=stimulus"),
        ('session_id,trial_id,rating,stimuli,rating_time\nt,t1," 3 ",x,41\nt,t1," 5 ",y,39', None, '"stimuli"'),
        ("fname,label\nx,Q1\ny,Q2\nz,Q1", None, '"fname", "label"'),
        ("fname,label\nx,Q1\ny,Q2\nz,Q3", "xyz", '"fname", "label"'),
        ("clip,label\n1,sad\n2,glad\n3,calm", None, '"clip", "label"'),
        ("File name,x.wav\nMinimum,-100\nSecond,Rating\n%%,%%\n0.5,3.5\n1.0,7\n1.5,-2", "x", '"Second", "Rating"'),
        ("Media,x.wav\nMinimum,-100\nSecond,Rating\n%%,%%\n0.5,3.5\n1.0,7\n1.5,-2", None, '"Second", "Rating"'),
        ("Media,x.wav\nSecond,Rating\n1,2\n2,3\n3,1\n4,1", None, '"Second", "Rating"'),
        ("x,0.5\ny,high\nz,0.1\nw,0.3", None, 'comes after a row of "x", "0.5"'),
        ("".join(f"{track},{track % 5 + 1}\n" for track in NUMBERED), NUMBERED, "no header"),
        ("worse,better\nx,y\ny,z\nz,x", "xyz", 'both "worse" and "better" name audio'),
        ("left,right,rating\nx,y,1\ny,z,2", "xyz", 'both "left" and "right" name audio'),
        ("winner,looser,weight\nx,y,1\nz,y,2", None, "need winner and loser"),
        ("id,musicId,joy\n1,7,0.5\n2,9,0.1", NUMBERED, 'both "id" and "musicId" name audio'),
        ("valence,arousal\n1,2\n3,4", NUMBERED, "which column names the tracks"),
        ("musicId,Arousal(std)\n1,0.1\n2,0.2", None, "no column of ratings"),
        ("winner,loser,emotion\nx,y,joy\ny,z,awe", None, '"emotion" may say what was judged'),
        ("winner,loser,Frage\nx,y,Freude\ny,x,Angst", None, '"Frage" may say what was judged'),
        ("rater,track,asked,rating\np,x,joy,1\np,x,awe,5", None, '"asked" may say what was judged'),
        ("rater,track,question,rating\np,x,Q1,1\nq,x,Q2,5", None, '"question" may say what was judged'),
        ("track,dimension,first,last\nx,joy,1,2", None, "one column of values"),
    ],
)
def test_a_doubt_is_refused_with_the_columns_and_the_way_out(table, text, files, message):
    with pytest.raises(ValueError, match=message) as refusal:
        table(text, files)
    assert all(part in str(refusal.value) for part in ("labels.csv", "The columns are", "--column ROLE=NAME"))


def test_saying_which_column_is_which(table):
    assert ratings(table(LOG, track="stimulus", Valence="Response")) == (["x.wav", "y.wav"], {"valence": [40, 75]})
    assert ratings(table("track,valence,arousal\nx,1,2", valence="arousal", arousal="valence"))[1]["valence"] == [2]
    assert ratings(table("track,joy,awe,order\nx,1,2,3", order="order"))[1] == {"order": [3]}
    assert ratings(table("track,time,joy,awe\nx,3:10,1,2\ny,2:00,3,4", time="", awe=""))[1] == {"joy": [1, 3]}
    assert ratings(table("x,0.5\ny,0.1", track="1", joy="2")) == (["x", "y"], {"joy": [0.5, 0.1]})
    pairs = table("worse,better,Frage,wer\nx,y,Joy,p\ny,x,Awe,q", winner="better", loser="worse", dimension="Frage")
    assert (pairs.tracks, pairs.pairs.tolist(), pairs.dimensions) == (["y", "x"], [[0, 1], [1, 0]], ["joy", "awe"])
    assert table("winner,loser,emotion\nx,y,joy\ny,z,awe", dimension="").dimensions == ["score"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"track": "clip"}, 'no column "clip". The columns are "rt"'),
        ({"winner": "stimulus"}, "need winner and loser"),
        ({"track": "stimulus", "joy": "stimulus"}, "two roles"),
        ({"time": "rt", "time_ms": "response"}, "only one column"),
        ({"winner": "stimulus", "loser": "rt", "joy": "response"}, 'no role "joy"'),
        ({"group": "rt"}, "--groups"),
    ],
)
def test_faulty_roles_are_refused(table, columns, message):
    with pytest.raises(ValueError, match=message):
        table(LOG, **columns)


def test_times_and_indices_are_left_out_with_a_warning(table):
    rows = "".join(f"t{i},{i + 1},{900 + i},{i % 3},{i % 5}\n" for i in range(12))
    with pytest.warns(UserWarning, match="times or indices") as caught:
        assert table("track,X,responseTime,block,vivid\n" + rows).dimensions == ["vivid"]
    assert len(caught) == 3
    assert table(LOG, track="stimulus").dimensions == ["response"]


def test_comparisons_with_other_names_for_the_dimension_and_participant(table):
    labels = table("winner,loser,emotion,Annotator\nx,y,valence,p\ny,x,Arousal.,q\nx,z,tension,p")
    assert (labels.dimensions, labels.participants) == (["valence", "arousal", "tension"], ["p", "q"])
    assert table("winner,loser,dimension\nx,y,misc.\ny,z,joy\nz,x,joy.").dimensions == ["misc.", "joy"]
    with pytest.warns(UserWarning, match="dimension=Frage"):
        table("winner,loser,Frage\nx,y,Freude\ny,z,Angst\nz,w,Freude\nw,x,Angst")


@pytest.mark.parametrize(
    ("text", "files"), [("x,y\nz,w\nu,v", None), ("x,r\ny,r\nz,r", "xyzr"), ("1,2\n2,3\n1,3", None)]
)
def test_bare_pairs_stay_comparisons(table, text, files):
    labels = table(text, files)
    assert isinstance(labels, Comparisons) and len(labels.pairs) == 3


@pytest.mark.filterwarnings("error")
def test_a_table_of_scores_with_a_byte_order_mark_and_its_audio(table):
    text = "track,path,valence,valence_se,mood\nx,music/x.wav,0.5,0.1,calm\ny,music/y.wav,-0.5,0.1,sad\n"
    assert ratings(table(text.encode("utf-8-sig"), "xy")) == (["x", "y"], {"valence": [0.5, -0.5]})


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Id,Name,Artist\n1,x,B\n2,y,A\n3,z,B", None),
        ("singer,clip\nB,x\nA,y\nB,z", None),
        ("x,B\ny,A\nz,B", None),
        ("clip,album,singer\nx,1,B\ny,2,A\nz,3,B", {"group": "singer", "track": "stimulus"}),
    ],
)
def test_groups_find_their_tracks(tmp_path, text, columns):
    (tmp_path / "groups.csv").write_text(text)
    assert read_groups(tmp_path / "groups.csv", ["m/x.wav", "m/y.wav", "m/z.wav"], columns).tolist() == [1, 0, 1]


def test_the_commands_take_columns_and_the_report_repeats_them(music, command, tmp_path):
    known = affetto.read_labels(music.ratings)
    rows = [f"{i},{900 + i},{name},{known.values[i, 0]},s{i % 6}" for i, name in enumerate(known.tracks)]
    log = tmp_path / "log.csv"
    log.write_text("\n".join(["id,rt,shown,answer,singer", *rows]))
    common = [music.audio, log, "--representation", "mean", "--groups", log, "--column", "group=singer"]
    refused = command("train", *common, "-o", tmp_path / "m.affetto")
    assert refused.status == 2 and "track=shown" in refused.err
    common += ["--column", "joy=answer"]
    assert command("train", *common, "-o", tmp_path / "m.affetto").status == 0
    scores = affetto.load_model(tmp_path / "m.affetto").score(music.audio)
    assert np.corrcoef(scores["joy"], known.values[:, 0])[0, 1] > 0.5
    result = json.loads(command("evaluate", *common, "--json").out)
    assert "--column group=singer --column joy=answer" in result["source"]["command"]
    assert "6 groups" in result["method"]
