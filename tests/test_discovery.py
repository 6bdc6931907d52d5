"""`discover`: the alarm, the decisions and the themes, on ordinary and awkward batches."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import made_up_text
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from textnovelty import InputError, NoveltyClassifier, TextCNNClassifier, load
from textnovelty.corpora import load_sample
from textnovelty.decisions import traffic
from textnovelty.decisions.discovery import rings
from textnovelty.decisions.themes import cluster
from textnovelty.features.encoder import Encoder

SAMPLE = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
SAMPLE = SAMPLE.sample(frac=1, random_state=0)
NEW = SAMPLE.text[SAMPLE.label == "travel_insurance"]
REST = SAMPLE.drop(NEW.index)
TRAIN, KNOWN = REST[:400], REST[400:]
BATCH = pd.concat([KNOWN.text, NEW[:33]])
IS_NEW = BATCH.index.isin(NEW.index)
MODELS = {
    "default": None,
    "lexical": "lexical",
    "pipeline": make_pipeline(TfidfVectorizer(), LogisticRegression(C=20)),
    "textcnn": TextCNNClassifier("B", max_steps=100),
}


@cache
def trained(kind="default"):
    return NoveltyClassifier(MODELS[kind]).prepared(SAMPLE.text).fit(TRAIN.text, TRAIN.label)


def is_assess(found, router, texts):
    return found.decisions.drop(columns="theme").equals(router.assess(texts))


def test_a_new_class_rings_is_caught_and_is_one_theme():
    found = trained().discover(BATCH)
    flagged, first = found.decisions.is_novel, found.decisions.theme == 1
    assert found.alarm and not found.drift and 20 <= found.new_texts <= 50
    assert flagged[IS_NEW].mean() > trained().assess(BATCH).is_novel[IS_NEW].mean() + 0.2
    assert flagged[~IS_NEW].mean() < 0.085
    assert len(found.summary) == 1 and IS_NEW[first].mean() > 0.7 and first[IS_NEW].mean() > 0.7
    assert found.decisions.index.equals(BATCH.index)
    assert sorted(found.texts.index) == sorted(BATCH.index[flagged])
    assert found.name({1: "travel"})[1] == ["travel"] * first.sum()


@pytest.mark.parametrize("kind", MODELS)
def test_with_nothing_new_there_is_no_alarm_and_no_theme(kind):
    found = trained(kind).discover(KNOWN.text)
    assert not found.alarm and not found.drift and found.summary.empty
    assert found.decisions.is_novel.mean() < 0.09


@pytest.mark.parametrize("kind", ["lexical", "pipeline", "textcnn"])
def test_any_classifier_finds_a_crowd_by_its_words(kind):
    crowd = [f"my drone rotor {text}" for text in NEW[:33]]
    found = trained(kind).discover([*KNOWN.text, *crowd])
    assert found.alarm and found.decisions.is_novel[-33:].mean() > 0.8
    assert "drone" in found.summary.keywords[0] or "rotor" in found.summary.keywords[0]


def test_a_class_that_has_grown_is_not_new():
    grown = KNOWN.text[KNOWN.label.isin(["billing", "car_insurance"]) | (KNOWN.index % 6 == 0)]
    found = trained().discover(grown)
    assert not found.alarm and "shares" in found.verdict


def test_drift_is_named_and_decided_as_assess_does():
    chats = KNOWN.text.str.lower().str.split().str[:6].str.join(" ").radd("hey ")
    found = trained().discover(chats)
    assert found.drift and not found.alarm and "random sample" in found.verdict
    assert is_assess(found, trained(), chats)


def test_a_burst_of_one_mail_is_not_a_class():
    burst = [f"{NEW.iloc[0]} Regards, {made_up_text(n, 1)}" for n in range(60)]
    for batch in ([*KNOWN.text, *burst], burst, [NEW.iloc[0]] * 60):
        found = trained("lexical").discover(batch)
        assert not found.alarm and found.summary.empty and len(found.decisions) == len(batch)


def test_a_new_prefix_is_not_a_class():
    found = trained("lexical").discover([*KNOWN.text[100:], *("Fwd urgent: " + KNOWN.text[:100])])
    assert not found.alarm


def test_replies_do_not_vouch_for_the_mail_that_they_quote():
    replies = [f"{made_up_text(n, 1)}\n{x}" for n, x in enumerate(KNOWN.text[:100])]
    assert not trained("lexical").discover([*KNOWN.text, *replies]).alarm


def test_a_batch_that_is_all_new_rings():
    found = trained().discover(NEW)
    assert found.alarm and found.decisions.is_novel.mean() > 0.85


def test_the_training_set_is_named():
    found = trained().discover(TRAIN.text)
    assert not found.alarm and "training texts" in found.verdict


@pytest.mark.parametrize("texts", [[], ["one"], ["one", "two"], ["", None, "!!!", " "]])
@pytest.mark.parametrize("kind", ["lexical", "pipeline"])
def test_too_little_gives_no_theme_and_loses_no_row(kind, texts):
    found = trained(kind).discover(texts)
    assert found.summary.empty and not found.alarm and found.name({}) == ([], [])
    assert found.decisions.reason.tolist() == trained(kind).assess(texts).reason.tolist()


def test_empty_and_unreadable_texts_stay_flagged():
    found = trained().discover([*BATCH, "", "qzxjv wkpfh zzqxk"])
    assert found.alarm and found.decisions.reason[-2:].tolist() == ["empty", "novel"]


def test_false_discovery_control_gives_a_cleaner_list():
    usual, clean = (trained().discover(BATCH, None, x).decisions.is_novel for x in (None, 0.1))
    assert clean.sum() >= 15 and IS_NEW[clean].mean() > max(0.8, IS_NEW[usual].mean())
    with pytest.raises(InputError, match="between 0 and 1"):
        trained().discover(BATCH, false_discovery_rate=5)


def test_blocks_and_groups_give_the_same_finding(monkeypatch):
    monkeypatch.setattr(traffic, "BLOCK", 200)
    found = trained().discover([*KNOWN.text, *NEW[:70]], groups=np.arange(370) // 2)
    assert found.alarm and found.decisions.is_novel[300:].mean() > 0.7


def test_a_saved_model_discovers_without_its_texts_and_encodes_once(tmp_path, monkeypatch):
    loaded, encode, seen = load(trained().save(tmp_path)), Encoder.encode, []
    monkeypatch.setattr(Encoder, "encode", lambda e, x, *a: seen.extend(x) or encode(e, x, *a))
    found = loaded.discover(BATCH)
    assert len(seen) == len(BATCH)
    assert (found.decisions.is_novel == trained().discover(BATCH).decisions.is_novel).mean() > 0.98
    loaded.baseline_ = None  # as if saved in format 1
    assert loaded.discover(BATCH).alarm and not loaded.discover(KNOWN.text).alarm


@pytest.mark.parametrize("kind", ["default", "lexical", "textcnn"])
def test_models_of_format_1_discover(kind, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / f"saved/v1-{kind}.zip", tmp_path)
    assert len(load(tmp_path).discover(BATCH[:60]).decisions) == 60


@pytest.mark.parametrize(
    ("sizes", "one_offs"), [([20, 12, 8], 10), ([100, 10], 20), ([20_000, 15_000, 8000], 4500)]
)
def test_planted_themes_are_found_in_order_of_size(sizes, one_offs):
    rng = np.random.default_rng(0)
    truth = np.repeat([*range(1, len(sizes) + 1), 0], [*sizes, one_offs])
    centres = rng.normal(size=(len(sizes) + 1, 128))
    unit = normalize(rng.normal(size=(len(truth), 128)) + centres[truth] * (truth > 0)[:, None])
    found = cluster(unit, usual=0.5, fraction=0.5)
    assert adjusted_rand_score(truth, found) > 0.8
    assert (found == truth)[truth > 0].mean() > 0.9 and (found[truth == 0] == 0).mean() >= 0.6


def test_a_flagged_burst_is_named():
    found = trained("lexical").discover([*KNOWN.text, *["Bitte kündigen Sie sofort"] * 50])
    assert not found.alarm and "50 of the flagged texts are one message" in found.verdict


def test_a_large_loose_crowd_rings():
    p = np.r_[np.linspace(0, 1, 131)[1:], np.linspace(0.02, 0.1, 70)]
    assert rings(p, decoys=380) and not rings(p[:130], decoys=380)
