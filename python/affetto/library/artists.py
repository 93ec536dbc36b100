"""The artists that a tag credits."""

import re
from collections.abc import Iterable

from ..audio.names import loose_name

# These always stand between two artists. Those of `_MAY_SEPARATE` are also found within names, such as AC/DC.
_SEPARATES = re.compile(r";| / |[ (\[](?:feat|featuring|ft)\b\.?")
_MAY_SEPARATE = re.compile(r"[,&/+|×、]| (?:and|with|x|vs\.?) ")
_NOBODY = re.compile(
    r"|various( artists?)?|v[./]?a\.?|(unknown|no)( artist)?|artist|verschiedene( interpreten)?"
    r"|unbekannter (interpret|künstler)|artistes? (inconnu|divers)|varios artistas|artista desconocido"
)
_ARTICLE = re.compile(r"^the |, the$")
_BRACKETS = " ()[]<>"


def credited(tag: str) -> set[str]:
    """The names that an artist tag surely holds. Stand-ins such as "Various Artists" are nobody's."""
    names = {name.strip(_BRACKETS) for name in _SEPARATES.split(loose_name(tag))}
    return {_bare(name) for name in names if not _NOBODY.fullmatch(name)}


def artists_by_tag(tags: Iterable[str]) -> dict[str, set[str]]:
    """The artists of each of a library's tags. "A & B" also counts for A, if another tag credits A alone."""
    names = {tag: credited(tag) for tag in set(tags)}
    known = set().union(*names.values())
    return {tag: own | (known & _possible_names(own)) for tag, own in names.items()}


def _possible_names(names: set[str]) -> set[str]:
    return {_bare(part) for name in names for part in _MAY_SEPARATE.split(name)}


def _bare(name: str) -> str:
    """A name without its article, which is often moved to the end or left out."""
    return _ARTICLE.sub("", name.strip(_BRACKETS))
