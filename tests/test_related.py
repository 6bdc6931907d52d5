"""The false-alarm rate holds when training texts repeat, exactly or nearly."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest
from made_up import made_up_text
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textnovelty import InputError, NoveltyClassifier, TextCNNClassifier, evaluate, kernel
from textnovelty.core.errors import DataWarning
from textnovelty.corpora import load_sample
from textnovelty.splits import across_domains, random_splits
from textnovelty.text.related import Related

SAMPLE = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
SAMPLE = SAMPLE.sample(frac=1, random_state=0)
TRAIN, FRESH = SAMPLE[:300], SAMPLE[300:]
FOOTER = " ".join(made_up_text(n) for n in range(60))
TWINS = {
    "Re:": lambda text, r: f"Re: {text}",
    "ticket": lambda text, r: f"[#{r.randrange(10**6)}] {text}",
    "name": lambda text, r: f"{text} Regards, {made_up_text(r.randrange(10**6), 2).title()}",
    "dropped words": lambda text, r: " ".join(w for w in text.split() if r.random() > 0.15),
    "shuffled": lambda text, r: " ".join(r.sample(text.split(), len(text.split()))),
    "typos": lambda text, r: " ".join(
        w[1::-1] + w[2:] if r.random() < 0.2 else w for w in text.split()
    ),
    "reply": lambda text, r: f"{made_up_text(r.randrange(10**6), 25)}\n> {text}",
}


def twinned(kind, rows=TRAIN):
    r = random.Random(0)
    return pd.concat([rows, rows.assign(text=[TWINS[kind](text, r) for text in rows.text])])


def false_alarms(router, rows, **options):
    return router.fit(rows.text, rows.label, **options).assess(FRESH.text).is_novel.mean()


@pytest.mark.parametrize("kind", TWINS)
def test_each_kind_of_twin_is_found_and_the_rate_holds(kind):
    rows = twinned(kind)
    groups = Related.of(rows.text.tolist()).groups
    assert np.mean(groups[:300] == groups[300:]) > 0.95 and len(set(groups)) > 280
    assert 0.015 < false_alarms(NoveltyClassifier("lexical"), rows) < 0.085


@pytest.mark.parametrize(
    "router",
    [
        NoveltyClassifier(),
        NoveltyClassifier("lexical", strict=True),
        NoveltyClassifier(TextCNNClassifier("B", max_steps=150)),
        NoveltyClassifier(make_pipeline(TfidfVectorizer(), LogisticRegression(C=20))),
    ],
    ids=["default", "strict", "textcnn", "pipeline"],
)
def test_the_rate_holds_for_every_classifier(router):
    assert false_alarms(router, twinned("Re:")) < (0.05 if router.strict else 0.085)


def test_twins_stay_together_past_the_exact_limit(monkeypatch):
    monkeypatch.setattr(kernel, "EXACT_TEXTS", 400)
    assert false_alarms(NoveltyClassifier("lexical"), twinned("Re:")) < 0.085


def test_evaluate_agrees_with_fresh_texts():
    rows = twinned("ticket")
    said = evaluate(rows.text, rows.label, "lexical", max_trials=2).summary.iloc[0]
    fresh = NoveltyClassifier("lexical").fit(rows.text, rows.label).assess(FRESH.text)
    assert abs(said.false_alarm_rate - fresh.is_novel.mean()) < 0.03
    assert -0.08 < said.accuracy - (fresh.label == FRESH.label).mean() < 0.03  # it trains on 4/5


@pytest.mark.parametrize("share", [1, 0.5, 0.1])
def test_a_long_footer_does_not_relate_unrelated_texts(share):
    texts = [text + f"\n{FOOTER}" * (row < share * 300) for row, text in enumerate(TRAIN.text)]
    assert len(set(Related.of(texts).groups)) > 270


def threads():
    "Three messages to a thread, with little in common but a word that gives their class away."
    rows = pd.concat([TRAIN.assign(thread=range(300))] * 3, ignore_index=True)
    words = [f"{made_up_text(t, 2)} {made_up_text(1000 + n, 8)}" for n, t in enumerate(rows.thread)]
    return rows.assign(text=words)


def test_ids_hold_out_a_thread_whole():
    rows, fresh = threads(), [made_up_text(n, 10) for n in range(5000, 5500)]
    for split in random_splits(rows.text, rows.label, groups=rows.thread):
        assert not set(rows.thread[split == "train"]) & set(rows.thread[split == "test"])
    router = NoveltyClassifier("lexical")
    assert router.fit(rows.text, rows.label).assess(fresh).is_novel.mean() > 0.3
    assert router.fit(rows.text, rows.label, rows.thread).assess(fresh).is_novel.mean() < 0.085


def test_a_common_phrase_does_not_chain_customers_together():
    texts = [
        text for n in range(100) for text in (made_up_text(n), made_up_text(n + 100), "Thanks")
    ]
    assert len(set(Related.of(texts, np.repeat(range(100), 3)).groups)) == 100


def test_groups_that_are_too_coarse_are_named():
    with pytest.raises(InputError, match="only 2 groups"):
        NoveltyClassifier("lexical").fit(TRAIN.text, TRAIN.label, groups=[0, 1] * 150)
    with pytest.warns(DataWarning, match="single group"):
        NoveltyClassifier("lexical").fit(TRAIN.text, TRAIN.label, groups=TRAIN.label)
    with pytest.raises(InputError, match="300 texts and 2 groups"):
        NoveltyClassifier("lexical").fit(TRAIN.text, TRAIN.label, groups=[0, 1])


def test_a_test_file_loses_its_twins_of_training_texts():
    rows = pd.concat([twinned("Re:"), FRESH])
    trial = across_domains(Related.of(rows.text.tolist()), rows.label, np.arange(1100) < 300)
    assert trial.test.min() >= 600 and len(trial.test) > 450


@pytest.fixture
def router():
    return NoveltyClassifier("lexical").fit(TRAIN.text, TRAIN.label)


@pytest.mark.parametrize("kind", ["ticket", "name", "dropped words"])
def test_one_mail_many_times_counts_once_in_calibrate(router, kind):
    r, mail = random.Random(0), max(FRESH.text, key=len)
    flood = [TWINS[kind](mail, r) for _ in range(200)]
    with pytest.warns(DataWarning, match="nearly repeat"):
        assert len(router.calibrate([*FRESH.text[:30], *flood]).reference_) <= 33
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match="at least 19"):
        router.calibrate(flood)


def test_calibrate_leaves_out_unknown_classes(router):
    novel, names = load_sample(novel=True)
    clean = router.calibrate(FRESH.text).reference_
    with pytest.warns(DataWarning, match=f"Left out {len(novel)} .* known class"):
        router.calibrate([*FRESH.text, *novel], labels=[*FRESH.label.str.upper(), *names])
    np.testing.assert_allclose(router.reference_, clean)


def test_a_text_under_two_labels_trains_and_is_counted():
    rows = pd.concat([TRAIN, TRAIN[:7].assign(label="other")])
    with pytest.warns(DataWarning, match="7 texts have more than one label"):
        assert "other" in NoveltyClassifier("lexical").fit(rows.text, rows.label).classes_


@pytest.mark.parametrize("kind", ["typos", "shuffled", "dropped words"])
def test_the_rate_holds_under_tenfold_augmentation(kind):
    r, rows = random.Random(0), pd.concat([TRAIN[:150]] * 10)
    rows = rows.assign(text=[TWINS[kind](text, r) for text in rows.text])
    assert false_alarms(NoveltyClassifier("lexical"), rows) < 0.085


def test_a_placeholder_id_is_questioned():
    ids = ["unknown" if row % 2 else row for row in range(300)]
    with pytest.raises(InputError, match="'unknown' holds 50%"):
        NoveltyClassifier("lexical").fit(TRAIN.text, TRAIN.label, ids)


def test_calibrate_leaves_out_unreviewed_rows(router):
    with pytest.warns(DataWarning, match="Left out 20 "):
        router.calibrate(FRESH.text, labels=[""] * 20 + FRESH.label[20:].tolist())


def test_a_corpus_of_a_few_templates_trains_and_says_so():
    forms = {"parcel": "your parcel for {} has left our depot", "bill": "the bill of {} is now due"}
    rows = [(form.format(made_up_text(n, 1)), x) for x, form in forms.items() for n in range(60)]
    with pytest.warns(DataWarning, match="few templates"):
        router = NoveltyClassifier("lexical").fit(*zip(*rows, strict=True))
    assert router.predict(["the bill of smith is now due", FRESH.text.iloc[0]])[1] == "<novel>"
