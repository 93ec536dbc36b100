"""The streams choose columns by number. Their names, which are made apart from that, show what was chosen."""

import numpy as np

from affetto.audio.streams import column_names
from affetto.audio.streams.bearings import BEARINGS
from affetto.explanations.properties import FORMULAS

MEASURES = {
    "mode": {"major root", "minor root", "bass", "mode by key", "mode by triad"},
    "dissonance": {"gap", "bass", "middle", "top", "minor second", "tritone", "diatonic clarity"},
    "tempo": {"log tempo", "onset recurrence", "local pulse spread", "change asymmetry", "change evenness"},
    "pulse": {"onset recurrence"},
    "attack": {"onset length", "change asymmetry"},
    "articulation": {"level range 50-90%", "modulation", "ripple", "persistence"},
    "dynamics": {"level range 90-98%", "peak range"},
    "brightness": {"mean power", "mean level"},
    "register": {"mean power", "prominence"},
    "noisiness": {"persistence", "move"},
    "intonation": {"tuning agreement", "in tune", "move"},
}


def test_each_property_rests_on_the_measures_that_are_meant():
    found = {}
    for stream, properties in BEARINGS.items():
        for name, terms in properties.items():
            chosen = [column_names(stream)[column] for _, columns in terms for column in np.ravel(columns)]
            found.setdefault(name, set()).update(column.split(",")[0] for column in chosen)
    assert found == MEASURES


def test_the_formulas_use_every_stream_that_bears_on_a_property():
    used = {(stream, formula.property) for formula in FORMULAS for stream in formula.streams}
    assert used == {(stream, name) for stream, properties in BEARINGS.items() for name in properties}
