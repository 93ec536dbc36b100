"""How well playlists keep their style: the share of tracks with the genre of the song, or of the track before.

python -m benchmarks.accuracy.genres DATA WORK

WORK keeps a catalogue for the next run.
"""

import csv
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from affetto._types import no_progress
from affetto.library.neighbours import searching
from affetto.library.requests import chosen
from affetto.library.selection import Limits, Selection

WORDS = "sad", "quiet", "calm", "content", "happy", "excited", "energetic"


def column(path):
    with path.open(encoding="utf-8") as file:
        return {track: value.casefold() for track, value in list(csv.reader(file))[1:]}


def corpora(data):
    """Each one's folder, what its tracks should share, their labels, and their artists if those are known."""
    yield "deam", "genre", column(data / "deam/genres.csv"), column(data / "deam/artists.csv")
    numbers = [path.stem for path in (data / "emotify/excerpts").iterdir()]
    yield "emotify", "genre", {number: (int(number) - 1) // 100 for number in numbers}, None
    yield "soundtracks", "album", column(data / "soundtracks/artists.csv"), None
    yield "moods", "mood word", column(data / "moods/moods.csv"), column(data / "moods/artists.csv")


def like_share(search, library, labels, by, groups):
    """Among the five tracks like each song, from other `groups` than its own."""
    agree = []
    for row, label in enumerate(labels):
        song = library.take([row])
        selection = Selection(search, library, groups != groups[row], Limits(5), song)
        selection.fill_like(song, by)
        agree += list(labels[selection.rows] == label)
    return np.mean(agree)


def path_share(search, library, labels, by):
    """Among neighbours on paths of 15 tracks, from each of some words to each other."""
    search, agree = replace(search, scan=lambda paths: library), []
    for way in permutations(WORDS, 2):
        found = [labels[name] for name in chosen(search, [], None, way, None, by, Limits(15))[0].table["track"]]
        agree += list(np.array(found[1:]) == found[:-1])
    return np.mean(agree)


if __name__ == "__main__":
    data, work = map(Path, sys.argv[1:])
    with searching(None, work, no_progress) as search:
        for name, shared, labels, artists in corpora(data):
            library = search.candidates(sorted(p for p in (data / name / "excerpts").iterdir() if p.stem in labels))
            names = library.table["track"]
            own = np.array([labels[track] for track in names])
            print(f"{name}, {len(names)} tracks, same {shared}: by mood, by sound, by both")
            groupings = {"like": names}
            if artists:
                groupings["like, other artists"] = np.array([artists[track] for track in names])
            for title, groups in groupings.items():
                shares = (like_share(search, library, own, by, groups) for by in ("mood", "sound", "both"))
                print(f"  {title:20}", *(f"{share:6.1%}" for share in shares))
            by_mood, by_both = (path_share(search, library, labels, by) for by in ("mood", "both"))
            print(f"  paths                {by_mood:6.1%}      - {by_both:6.1%}")
