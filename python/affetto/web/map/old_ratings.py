"""Finding the audio of ratings that hold the fingerprints of version 0.2, which the catalogue no longer has."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from ...audio.errors import AudioError
from ...audio.fingerprint import fingerprint, is_fingerprint_of, is_old, old_fingerprints
from ...library.catalogue import SCORES, Catalogue
from ...library.tracks import Track

Rated = tuple[str, str]
"""The path and the fingerprint of a rated file."""

_MAKER = "sampled fingerprints"


def renewed_fingerprints(rated: Collection[Rated], tracks: Sequence[Track], cache: bool) -> dict[Rated, str]:
    """Today's fingerprint for each old one whose audio is still at its path, or else among the `tracks`."""
    old = {(name, digits) for name, digits in rated if is_old(digits)}
    renewed = {(name, digits): fingerprint(name) for name, digits in old if is_fingerprint_of(digits, name)}
    if not (gone := old - renewed.keys()):
        return renewed
    found = _by_old_fingerprint(tracks, {Path(name).name for name, _ in gone}, cache)
    claimed = {found[digits][0] for _, digits in gone if len(found.get(digits, ())) == 1}
    for name, digits in gone:
        # Of several matches, take one with the same name, or else one that no other rating surely has.
        if matches := found.get(digits):
            track = max(matches, key=lambda track: (track.path.name == Path(name).name, track not in claimed))
            renewed[name, digits] = track.key.partition(" ")[0]
    return renewed


def _by_old_fingerprint(tracks: Sequence[Track], names: Collection[str], cache: bool) -> dict[str, list[Track]]:
    """Version 0.2 hashed samples of a file, and all of it only if it had seen other audio with the same samples.

    That is slow, so it is done only for files that share their samples, or have one of the `names`.
    """
    sampled = _sampled(list({track.path: track for track in tracks}.values()), cache)
    counts = Counter(sampled.values())
    found: dict[str, list[Track]] = {}
    for track, digits in sampled.items():
        with suppress(AudioError):
            for form in old_fingerprints(track.path) if counts[digits] > 1 or track.path.name in names else [digits]:
                found.setdefault(form, []).append(track)
    return found


def _sampled(tracks: list[Track], cache: bool) -> dict[Track, str]:
    """They are cached, because a rated file that was deleted is looked for at every start."""
    with Catalogue(cache) as catalogue:
        known = catalogue.get(SCORES, _MAKER, tracks)
        for track in tracks:
            if track.key not in known:
                with suppress(AudioError):
                    known[track.key] = next(old_fingerprints(track.path)).encode()
                    catalogue.put(SCORES, _MAKER, track, known[track.key])
    return {track: known[track.key].decode() for track in tracks if track.key in known}
