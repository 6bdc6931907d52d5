"""Overrides count, symbols are read, and scikit-learn's conventions hold."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from textnovelty import InputError, NoveltyClassifier, TextCNNClassifier
from textnovelty.corpora import load_sample
from textnovelty.kernel import KernelClassifier

TEXTS, LABELS = (column[:200] for column in load_sample())
FRESH = load_sample()[0][200:]


def vowels(texts):
    return np.array([sum(map(text.count, "aeiou")) / max(len(text), 1) for text in texts])


def both(self, texts):
    return self.predict_proba(texts), vowels(texts)


OVERRIDES = {
    "predict_with_score": both,
    "novelty_score": lambda self, texts: vowels(texts) + 0 * self.predict_with_score(texts)[1],
}


@pytest.mark.parametrize("method", OVERRIDES)
@pytest.mark.parametrize(
    ("base", "settings"),
    [
        (KernelClassifier, {"encoder": None}),
        (TextCNNClassifier, {"max_steps": 2}),
        (NoveltyClassifier, {"model": "lexical"}),
    ],
)
def test_an_override_sets_the_reference_and_the_decisions(base, settings, method, tmp_path):
    model = type("Mine", (base,), {method: OVERRIDES[method]})(**settings)
    router = model if base is NoveltyClassifier else NoveltyClassifier(model)
    table = router.fit(TEXTS, LABELS).assess(FRESH)
    assert np.corrcoef(table.novelty_score, vowels(FRESH))[0, 1] > 0.9
    assert 0.005 < table.is_novel.mean() < 0.12
    with pytest.raises(InputError, match="Mine"):
        router.save(tmp_path)


def test_a_frozen_classifier_is_refused():
    frozen = FrozenEstimator(
        make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, LABELS)
    )
    for model in (frozen, make_pipeline(frozen)):
        with pytest.raises(InputError, match="frozen"):
            NoveltyClassifier(model).fit(TEXTS, LABELS)


def test_texts_alike_up_to_a_nul_are_judged_apart():
    model, texts = KernelClassifier(None).fit(TEXTS, LABELS), [f"a\0{text}" for text in FRESH[:2]]
    np.testing.assert_allclose(
        model.novelty_score(texts), [model.novelty_score(x)[0] for x in texts]
    )


PAIRS = [("C++", "C#"), ("😍", "😡"), ("तेल", "तिल"), ("की", "के"), ("ข้าว", "ข่าว"), (":)", ":(")]


@pytest.mark.parametrize(
    "model", [None, "lexical", TextCNNClassifier("ND", max_steps=150)], ids=str
)
def test_symbols_and_marks_tell_texts_apart(model):
    frames = ["help with {}", "is {} any good", "about your {} please", "{} again", "my {} today"]
    texts = [frame.format(word) for pair in PAIRS for word in pair for frame in frames]
    labels = [word for pair in PAIRS for word in pair for _ in frames]
    router = NoveltyClassifier(model).fit(texts + TEXTS[:30], labels + ["other"] * 30)
    assert router.assess(texts).label.tolist() == labels


def test_an_emoji_alone_is_a_text():
    router = NoveltyClassifier().fit([*TEXTS, "👍", "👎"], [*LABELS, "yes", "no"])
    table = router.assess(["👍", "👎", "!!!"])
    assert table.label[:2].tolist() == ["yes", "no"]
    assert table.reason.tolist() == ["known", "known", "empty"]


def test_the_tags_say_that_the_input_is_text():
    for model in (NoveltyClassifier(), KernelClassifier(), TextCNNClassifier()):
        assert get_tags(model).input_tags.string and not get_tags(model).input_tags.two_d_array


def test_integer_labels_work_with_scikit_learn_metrics():
    codes, options = np.unique(LABELS, return_inverse=True)[1], {"cv": 2, "error_score": "raise"}
    router = NoveltyClassifier("lexical")
    assert cross_val_score(router, TEXTS, codes, scoring="f1_macro", **options).min() > 0.3
