"""A SPEC's q and steps reach the kernel, the model file and `gram`."""

import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import affetto
from affetto.datasets.join import join
from affetto.evaluation.lineup import expand_specs
from affetto.models.views.corpus import Corpus
from affetto.models.views.specs import parse_spec


@pytest.mark.parametrize(
    ("spec", "settings", "version"),
    [("markov:8", {}, 2), ("markov:8+steps=2+q=1", {"q": 1, "steps": 2}, 3), ("gaussian-diag+q=4", {"q": 4}, 3)],
)
def test_a_saved_model_scores_with_the_kernel_of_its_spec(music, tmp_path, spec, settings, version):
    joined = join(affetto.read_labels(music.pairs), music.audio)
    affetto.train(music.audio, music.pairs, representation=spec, gamma=0.1).save(tmp_path / "model")
    model = affetto.load_model(tmp_path / "model")
    known, new = (
        next(iter(Corpus(paths, front_end=model.front_end).tracks.densities.values()))
        for paths in (joined.paths, sorted(music.new.iterdir()))
    )
    kernel = affetto.PPK(**settings)
    K = kernel.fit_transform(known)
    learner = affetto.PairwiseKGLM(gamma=0.1).fit(K, joined.labels.of("valence").pairs)
    expected = learner.decision_function(kernel.transform(new)) - learner.decision_function(K).mean()
    assert_allclose(model.score(music.new)["valence"], expected, atol=3e-3)
    assert json.loads(zipfile.ZipFile(tmp_path / "model").read("model.json"))["version"] == version


def test_one_view_can_be_summed_with_two_powers(music):
    model = affetto.train(music.audio, music.pairs, representation="vq:16,vq:16+q=2")
    assert list(model.about["dimensions"]["valence"]["kernels"]) == ["vq:16", "vq:16+q=2"]
    (_, usual), (_, other) = model.landmarks.rows(model.landmarks.as_tracks())
    assert np.abs(usual - other).max() > 0.05


def test_all_gives_each_option_to_the_families_that_have_it():
    specs = expand_specs("all+raw+q=1+steps=50")
    assert (specs[0], specs[5], specs[-1]) == ("mean+raw", "dar:cv+raw+q=1", "hmm:32+raw+q=1+steps=50")


@pytest.mark.parametrize(
    "spec", ["dar+steps=3", "mean+q=1", "dar+q=0", "dar+q=nan", "dar+q=1/2", "dar+q=1+q=2", "hmm+steps=1.5", "vq+q="]
)
def test_a_setting_that_is_wrong_or_idle_is_refused(spec):
    with pytest.raises(ValueError, match=r"has no effect|once, from"):
        parse_spec(spec)


def test_gram_takes_them_from_the_spec_too(music, command, tmp_path):
    command("gram", music.new, "--representation", "vq:8+q=2", "-o", tmp_path / "spec.npz")
    command("gram", music.new, "--representation", "vq:8", "--q", "2", "-o", tmp_path / "option.npz")
    assert_array_equal(np.load(tmp_path / "spec.npz")["log_gram"], np.load(tmp_path / "option.npz")["log_gram"])
