"""Awkward inputs and the right result, for a NoveltyClassifier around every kind of model."""

import copy
import pickle
import random
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from made_up import made_up_text
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import textnovelty
from textnovelty import InputError, NoveltyClassifier, load
from textnovelty.core.errors import DataWarning
from textnovelty.corpora import load_sample
from textnovelty.decisions import calibration

CLASSES = ["billing", "car_insurance", "travel_insurance"]
SAMPLE = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
OURS = SAMPLE[SAMPLE.label.isin(CLASSES)]
TRAIN = OURS.groupby("label").head(70)
TEST = OURS.drop(TRAIN.index)
FEW = TRAIN.groupby("label").head(8)
MODELS = {
    "lexical": lambda: "lexical",
    "default": lambda: None,
    "textcnn": lambda: textnovelty.TextCNNClassifier("MU", max_steps=120, random_state=1),
    "pipeline": lambda: make_pipeline(TfidfVectorizer(), LogisticRegression(C=20)),
}
every_model = pytest.mark.parametrize("kind", MODELS)


@cache
def trained(kind):
    return NoveltyClassifier(MODELS[kind]()).fit(TRAIN.text, TRAIN.label)


def quick(kind, **options):
    "For tests of what goes in and comes out, where the model need not learn much."
    model = MODELS[kind]()
    return NoveltyClassifier(
        model.set_params(max_steps=2) if kind == "textcnn" else model, **options
    )


@pytest.fixture(params=MODELS)
def clf(request):
    return copy.copy(trained(request.param))


def test_mash_and_unseen_scripts_are_flagged_without_confidence(clf):
    table = clf.assess(["qzxjv wkpfh zzqxk jjvqw", "ສະບາຍດີ ມື້ນີ້ອາກາດດີຫຼາຍ", "我想给我的无人机买保险"])
    assert table.reason.tolist() == ["novel"] * 3
    assert table.confidence.max() < 0.6


def test_empty_texts_keep_their_rows(clf):
    texts = ["", TRAIN.text.iloc[0], "   ", "!!!", None, float("nan"), pd.NA]
    table = clf.assess(texts, evidence=1)
    assert table.reason.tolist() == ["empty", "known"] + ["empty"] * 5
    assert table.is_novel.tolist() == [True, False] + [True] * 5
    assert np.isfinite(table[["confidence", "novelty_score", "p_value"]].to_numpy()).all()
    assert table.evidence_1_text.isna().tolist() == table.is_novel.tolist()
    assert table.evidence_1_text[1] == texts[1]


def test_bare_strings_tiny_texts_and_no_texts(clf):
    assert len(clf.assess("I was charged twice")) == len(clf.predict(["hi"])) == 1
    assert list(clf.assess([], evidence=1)) == list(clf.assess(["hi"], evidence=1))
    assert clf.predict([]).shape == (0,)
    assert clf.predict_proba([]).shape == (0, 3)


def test_a_text_scores_the_same_in_any_company(clf):
    texts = TEST.text.tolist()[:12]
    long = " ".join(" ".join(TRAIN.text).split()[:2000])
    order = np.random.default_rng(0).permutation(12)
    alone = pd.concat([clf.assess([text]) for text in texts], ignore_index=True)
    beside = clf.assess([*texts, long])[:12]
    shuffled = clf.assess(pd.Series(texts)[order]).sort_index()
    for table in (beside, shuffled):
        pd.testing.assert_frame_equal(table, alone, atol=1e-5, check_index_type=False)


def test_any_container_will_do(clf):
    texts = TEST.text.tolist()[:3]
    expected = clf.assess(texts)
    for given in (tuple(texts), np.array(texts), (text for text in texts)):
        pd.testing.assert_frame_equal(clf.assess(given), expected)
    series = pd.Series(texts, index=["c", "a", "c"])
    assert clf.assess(series, evidence=1).index.tolist() == ["c", "a", "c"]


@every_model
@pytest.mark.parametrize("names", [[10, 2, 7], ["z", "a", "m"], [True, False, True], "categorical"])
def test_labels_come_back_as_given(kind, names):
    labels = FEW.label.astype("category") if names == "categorical" else None
    if labels is None:
        labels = FEW.label.map(dict(zip(CLASSES, names, strict=True)))
    fitted = quick(kind).fit(FEW.text, labels)
    assert fitted.classes_.tolist() == sorted(set(labels))
    best = fitted.classes_[fitted.predict_proba(FEW.text).argmax(axis=1)]
    assert fitted.assess(FEW.text).label.tolist() == best.tolist()
    answers = fitted.predict([*FEW.text, ""]).tolist()
    assert {type(x) for x in answers if x != "<novel>"} == {type(labels.tolist()[0])}
    assert answers[-1] == (-1 if names == [10, 2, 7] else "<novel>")
    if kind != "textcnn":  # two steps teach it nothing
        assert best.tolist() == labels.tolist()


@pytest.mark.parametrize(("label", "kind"), [(-9, "i"), ("<novel>", "O")])
def test_a_given_novel_label_is_used_as_it_is(label, kind):
    fitted = NoveltyClassifier("lexical", novel_label=label).fit(FEW.text, FEW.label.factorize()[0])
    answers = fitted.predict([FEW.text.iloc[0], ""])
    assert answers.dtype.kind == kind and answers.tolist() == [0, label]


@every_model
@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (FEW.label.where(FEW.label == "billing", "<Novel>"), {}, "only one class"),
        (["billing"] * 24, {}, "only one class"),
        (FEW.label[1:], {}, "lengths differ"),
        (FEW.label, {"false_alarm_rate": 0.01}, "at least 99"),
        (FEW.label, {"false_alarm_rate": 5}, "between 0 and 1"),
        (FEW.label, {"strict": True}, "at least 118"),
    ],
)
def test_mistakes_in_training_name_their_cause(kind, labels, options, cause):
    with pytest.raises(InputError, match=cause):
        quick(kind, **options).fit(FEW.text, labels)


@every_model
def test_a_messy_training_set_trains_and_says_what_was_left_out(kind):
    rows = [
        *FEW.itertuples(index=False),
        *[("Please send my invoice", "Billing ")] * 5,
        *[("Please send my invoice", "billing")] * 40,
        ("Is my parrot covered?", "pets"),
        *[("", "billing"), (None, "billing"), ("no label here", None)],
    ]
    with pytest.warns(DataWarning) as notices:
        fitted = quick(kind).fit(*zip(*rows, strict=True))
    [notice] = [str(x.message) for x in notices if x.category is DataWarning]
    assert "2 rows with no text" in notice and "1 row with no label" in notice
    assert "'Billing ' as 'billing'" in notice
    assert fitted.classes_.tolist() == ["billing", "car_insurance", "pets", "travel_insurance"]
    assert len(fitted.reference_) == 26  # the 45 copies count once


def test_the_rate_changes_without_training_but_never_silently_flags_nothing(clf):
    counts = [
        clf.set_params(false_alarm_rate=rate).assess(TEST.text).is_novel.sum()
        for rate in (0.01, 0.2, 0.6)
    ]
    assert counts[0] < counts[1] < counts[2]
    with pytest.raises(InputError, match="at least 999"):
        clf.set_params(false_alarm_rate=0.001).predict(TEST.text)
    with pytest.raises(InputError, match="strict mode needs"):
        clf.set_params(false_alarm_rate=0.05, strict=True).predict(TEST.text)


def test_the_score_has_the_right_sign_and_the_rate_holds(clf):
    others = SAMPLE[SAMPLE.label == "account_access"].text
    table = clf.assess([*TEST.text, *others])
    novel = np.arange(len(table)) >= len(TEST)
    assert roc_auc_score(novel, table.novelty_score) > 0.65
    assert table.is_novel[~novel].mean() < 0.13  # 90 texts: 5% and three standard errors
    assert (table.runner_up != table.label).all()
    assert table.sort_values("novelty_score").p_value.is_monotonic_decreasing


def test_the_end_of_a_long_document_counts(clf):
    filler = "Thank you and kind regards. " * 300
    ends = [" ".join(TRAIN.text[TRAIN.label == name][:20]) for name in CLASSES]
    probabilities = clf.predict_proba([filler + end for end in ends])
    assert probabilities.argmax(axis=0).tolist() == [0, 1, 2]


def test_a_text_past_the_limit_is_refused(clf):
    with pytest.raises(InputError, match="past the limit"):
        clf.assess(["word " * 200_001])


def test_discover_reports_the_flagged_texts_and_no_others(clf):
    texts = pd.concat([TEST.text[:20], SAMPLE.text[SAMPLE.label == "account_access"][:40]])
    texts[-1] = ""
    found = clf.discover(texts)
    assert sorted(found.texts.index) == sorted(texts.index[found.decisions.reason == "novel"])
    assert clf.discover([]).texts.empty


def test_clone_and_pickle(clf):
    twin = pickle.loads(pickle.dumps(clf))
    pd.testing.assert_frame_equal(twin.assess(TEST.text[:9]), clf.assess(TEST.text[:9]))
    with pytest.raises(NotFittedError):
        clone(clf).assess(["a text"])


@pytest.mark.parametrize("kind", ["lexical", "default", "textcnn"])
def test_saved_and_loaded_it_answers_the_same(kind, tmp_path):
    clf, texts = trained(kind), [*TEST.text[:20], "", "qzxjv"]
    loaded = load(clf.save(tmp_path, keep_texts=True))
    pd.testing.assert_frame_equal(loaded.assess(texts, evidence=2), clf.assess(texts, evidence=2))
    assert repr(clone(loaded)) == repr(clone(clf))


@every_model
def test_grid_search(kind):
    two = TRAIN.groupby("label").head(16)
    search = GridSearchCV(quick(kind), {"false_alarm_rate": [0.9, 0.05]}, cv=2, error_score="raise")
    search.fit(two.text.tolist(), two.label.factorize()[0])
    assert search.best_params_ == {"false_alarm_rate": 0.05}


def test_calibrate_resets_the_reference_and_objects_to_novel_traffic():
    clf = copy.copy(trained("default"))
    before = clf.reference_
    with pytest.raises(InputError, match="look novel"):
        clf.calibrate([*TEST.text[:60], *SAMPLE.text[SAMPLE.label == "health_insurance"]])
    with pytest.raises(InputError, match="at least 19"):
        clf.calibrate(TEST.text[:10])
    assert clf.reference_ is before
    with pytest.warns(DataWarning, match="look novel"):
        clf.calibrate([*TEST.text, *SAMPLE.text[SAMPLE.label == "health_insurance"][:25]])
    with pytest.warns(DataWarning, match="Left out 1"):
        clf.calibrate([*TEST.text, None])
    assert clf.assess(TEST.text).is_novel.sum() <= 0.05 * (len(TEST) + 1)
    assert len(clf.set_params(strict=True).reference_) == len(TEST)
    assert clf.assess([""]).is_novel.all()


def made_up(classes, size, rng):
    "Texts of eight words, each drawn from its class's own words or from shared ones."
    labels = rng.integers(classes, size=size)
    own = rng.random((size, 8)) < 0.5
    words = np.where(own, labels[:, None] * 6 + rng.integers(6, size=(size, 8)), -1)
    words = np.where(own, words + 1000, rng.integers(300, size=(size, 8)))
    return [" ".join(f"w{word}" for word in row) for row in words], labels


@pytest.mark.parametrize("kind", ["lexical", "pipeline"])
@pytest.mark.parametrize("classes", [3, 150])
def test_the_rate_holds_with_few_classes_or_many(kind, classes):
    rng = np.random.default_rng(classes)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = quick(kind).fit(*made_up(classes, 1500, rng))
    assert 0.015 < fitted.assess(made_up(classes, 3000, rng)[0]).is_novel.mean() < 0.065


class Memoriser(BaseEstimator):
    "Finds its training texts familiar, and scores any other by a random number that its words fix."

    def fit(self, texts, labels):
        self.seen_, self.classes_ = {text.lower() for text in texts}, np.unique(labels)
        return self

    def predict_proba(self, texts):
        return np.full((len(texts), len(self.classes_)), 1 / len(self.classes_))

    def novelty_score(self, texts):
        return np.array(
            [-9.0 if x.lower() in self.seen_ else random.Random(x.lower()).random() for x in texts]
        )


def numbered(size, rng):
    return [made_up_text(seed) for seed in rng.integers(2**60, size=size)]


@pytest.mark.parametrize("route", ["cross-validation", "plenty", "strict"])
def test_no_text_or_copy_is_calibrated_by_a_model_that_saw_it(route, monkeypatch):
    if route == "plenty":
        monkeypatch.setattr(calibration, "PLENTY", 300)
    texts = numbered(400, np.random.default_rng(0))
    copies = texts + [text.upper() for text in texts]
    clf = NoveltyClassifier(Memoriser(), strict=route == "strict").fit(copies, [0, 1] * 400)
    assert np.ptp(clf.reference_) < 4  # uniform scores span 3.5 spreads; a seen text is far below
    assert np.ptp(clf.reference_) > 2
    sizes = {"cross-validation": (400, 400), "plenty": (40, 360), "strict": (100, 300)}
    assert (len(clf.reference_), len(clf.model_.seen_)) == sizes[route]


def test_the_strict_rate_holds_for_19_training_sets_in_20():
    rng, grid = np.random.default_rng(0), [made_up_text(seed) for seed in range(2000)]
    rates = [
        NoveltyClassifier(Memoriser(), 0.1, strict=True, random_state=seed)
        .fit(numbered(300, rng), [0, 1] * 150)
        .assess(grid)
        .is_novel.mean()
        for seed in range(100)
    ]
    assert np.mean(np.array(rates) > 0.1) <= 0.1  # 5%, and the luck of a hundred draws
    assert np.mean(rates) > 0.03


def test_the_summary_says_when_far_more_is_flagged_than_chance_allows():
    clf = trained("lexical")
    assert "far more" not in clf.summarise({"known": 940, "novel": 60, "empty": 500})
    assert "far more" in clf.summarise({"known": 700, "novel": 300})
    assert clf.summarise({}) == "Scored 0 texts: 0 known, 0 novel."


def test_a_p_value_counts_the_text_itself_among_the_reference():
    from textnovelty.decisions.conformal import p_values

    found = p_values(np.array([0.5, 2.0, 9.0]), reference=np.array([1.0, 2.0, 3.0]))
    assert found.tolist() == [4 / 4, 3 / 4, 1 / 4]
