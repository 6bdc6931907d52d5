"""`max_error_rate` limits the errors among routed texts, and an unsure text is never routed."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textnovelty import DataWarning, InputError, NoveltyClassifier, load
from textnovelty.cli import main
from textnovelty.corpora import load_sample, sample_path


def blurred(size, seed, signal=0.25):
    """Texts of three classes, a share of whose words tell the class."""
    rng = np.random.default_rng(seed)
    words = np.array(
        ["".join(x) for x in np.random.default_rng(0).choice([*"abdeikmorstu"], (160, 6))]
    )
    labels = rng.integers(3, size=size)
    own = 100 + 20 * labels[:, None] + rng.integers(20, size=(size, 10))
    picks = np.where(rng.random((size, 10)) < signal, own, rng.integers(160, size=(size, 10)))
    return [" ".join(row) for row in words[picks]], np.array(["a", "b", "c"])[labels]


def outcome(router, texts, labels):
    table = router.assess(texts)
    return (~table.is_novel).mean(), (table.label != labels)[~table.is_novel].mean()


@pytest.fixture
def router():
    return NoveltyClassifier("lexical", max_error_rate=0.05).fit(*blurred(900, 1))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "model", ["lexical", make_pipeline(TfidfVectorizer(), LogisticRegression())]
)
def test_the_rate_holds_on_fresh_texts(model, strict):
    router = NoveltyClassifier(model, strict=strict, max_error_rate=0.12).fit(*blurred(1600, 1))
    fresh = blurred(3000, 2)
    routed, error = outcome(router, *fresh)
    assert routed > 0.3 and error < (0.12 if strict else 0.14)
    assert outcome(router.set_params(max_error_rate=None), *fresh)[1] > 0.15


def test_an_unsure_text_is_flagged_everywhere_and_nothing_else_changes(router):
    texts, labels = blurred(300, 2)
    table, said = router.assess(texts), router.predict(texts)
    unsure = table.reason == "unsure"
    assert unsure.any() and table.is_novel[unsure].all() and set(said[unsure]) == {"<novel>"}
    assert router.score(texts, labels) == ((table.label == labels) & ~table.is_novel).mean()
    summary = router.summarise(table.reason.value_counts())
    assert f"{unsure.sum()} unsure" in summary and "300 texts" in summary
    assert "far more" not in summary
    plain = router.set_params(max_error_rate=None).assess(texts)
    pd.testing.assert_frame_equal(plain[~unsure], table[~unsure])
    assert set(plain.reason[unsure]) == {"known"}
    assert router.set_params(max_error_rate=0.05).assess([]).empty


def test_labelled_traffic_restores_the_rate(router):
    (texts, labels), fresh = blurred(1500, 2, signal=0.15), blurred(3000, 3, signal=0.15)
    with pytest.warns(DataWarning, match="no labels"):
        assert outcome(router.calibrate(texts, force=True), *fresh)[1] > 0.09
    router.calibrate(texts, force=True, labels=np.char.upper(labels))
    assert outcome(router, *fresh)[1] < 0.08


def test_a_calibration_that_cannot_meet_the_rate_changes_nothing(router):
    texts, labels = blurred(200, 2)
    before = router.assess(texts)
    with pytest.raises(InputError, match="out of reach"):
        router.calibrate(texts, labels=np.roll(labels, 1))
    pd.testing.assert_frame_equal(router.assess(texts), before)


def test_the_rate_that_a_refusal_offers_works(router):
    with pytest.raises(InputError, match="at least 10,000") as refusal:
        router.set_params(max_error_rate=0.0001).assess("a text")
    offered = float(str(refusal.value).split()[-3])
    assert outcome(router.set_params(max_error_rate=offered), *blurred(300, 2))[0] > 0


@pytest.mark.parametrize("rate", [0, -0.1, 2, "2%", float("nan")])
def test_what_is_no_rate_is_refused(rate):
    with pytest.raises(InputError, match="between 0 and 1"):
        NoveltyClassifier("lexical", max_error_rate=rate).fit(*blurred(100, 1))


def test_a_format_1_model_needs_labelled_texts(tmp_path):
    zipfile.ZipFile(Path(__file__).parent / "saved/v1-lexical.zip").extractall(tmp_path)
    router = load(next(tmp_path.rglob("textnovelty.json")).parent).set_params(max_error_rate=0.2)
    with pytest.raises(InputError, match="Calibrate it on labelled texts"):
        router.predict("a text")
    texts, labels = load_sample()
    with pytest.warns(DataWarning):
        router.calibrate([*texts, ""], force=True, labels=[*labels, ""])
    assert "known" in set(router.assess(texts).reason)


def test_the_commands_save_override_and_inherit_the_rate(tmp_path, capsys):
    model, out, file = str(tmp_path / "model"), tmp_path / "out.csv", str(sample_path(novel=True))
    train = ["train", str(sample_path()), "--model", "lexical", "--out", model]
    assert main([*train, "--max-error-rate", "0.03"]) == main(train) == 0
    assert "Kept max_error_rate=0.03" in capsys.readouterr().err
    for options, unsure in [([], True), (["--max-error-rate", "1"], False)]:
        assert main(["predict", model, file, "--out", str(out), *options]) == 0
        assert ("unsure" in set(pd.read_csv(out).reason)) == unsure
        assert ("unsure" in capsys.readouterr().err) == unsure
    assert main([*train, "--max-error-rate", "0.0001"]) == 2
    assert load(model).max_error_rate == 0.03


@pytest.mark.parametrize(
    "model", ["lexical", make_pipeline(TfidfVectorizer(), LogisticRegression())]
)
def test_the_rate_holds_after_learning_the_unsure_texts(model):
    "Those are the texts that get reviewed, and they are anything but a random sample."
    router = NoveltyClassifier(model, max_error_rate=0.08).fit(*blurred(900, 1))
    texts, labels = blurred(900, 2)
    unsure = (router.assess(texts).reason == "unsure").to_numpy()
    router.learn(np.array(texts)[unsure], labels[unsure])
    routed, error = outcome(router, *blurred(3000, 3))
    assert routed > 0.4 and 0.05 < error < 0.1
