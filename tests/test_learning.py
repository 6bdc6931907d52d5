"""Learning from reviews: the model learns every row, and the threshold only a random sample."""

import copy
import pickle
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import made_up_text
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textnovelty import InputError, NoveltyClassifier, TextCNNClassifier, kernel, load
from textnovelty.cli import main
from textnovelty.corpora import load_corpus
from textnovelty.decisions import learning
from textnovelty.models.storage import read_model

SAMPLE = load_corpus("sample").sample(frac=1, random_state=0)
KNOWN, BILLS = SAMPLE.query("not novel and label != 'billing'"), SAMPLE.query("label == 'billing'")
TRAIN, TRAFFIC, STRANGE = KNOWN[:400], KNOWN[400:], SAMPLE.query("novel")
CHATS = TRAFFIC.assign(text=TRAFFIC.text.str.split().str[:4].str.join(" "))
SPAM = [f"Win a free cruise, {made_up_text(n, 1)}, claim your prize today" for n in range(20)]
MODELS = {
    "lexical": "lexical",
    "pipeline": make_pipeline(TfidfVectorizer(), LogisticRegression(C=20)),
}
both = pytest.mark.parametrize("kind", MODELS)


@cache
def _trained(kind, strict):
    return NoveltyClassifier(MODELS.get(kind), strict=strict).fit(TRAIN.text, TRAIN.label)


def trained(kind="lexical", strict=False):
    return copy.copy(_trained(kind, strict))


def flagged(router, texts):
    return router.assess(texts).is_novel.mean()


def reopened(router, folder, **options):
    return load(router.save(folder, **options))


@pytest.mark.parametrize("kind", [*MODELS, "default"])
def test_a_new_class_is_learned(kind):
    router = trained(kind).learn(BILLS.text[:40], BILLS.label[:40])
    assert router.changes_[0] == "Added the class 'billing', from 40 texts."
    assert np.mean(router.predict(BILLS.text[40:]) == "billing") > (
        0.35 if kind == "pipeline" else 0.55
    )
    assert flagged(router, TRAFFIC.text) < 0.09


def test_a_class_of_a_few_texts_is_flagged_where_it_is_not_routed():
    router = trained().learn(BILLS.text[:8], BILLS.label[:8])
    caught = np.isin(router.predict(BILLS.text[8:]), ["billing", "<novel>"]).mean()
    assert caught > flagged(trained(), BILLS.text[8:]) + 0.15
    assert flagged(router, TRAFFIC.text) < 0.09


def test_a_class_in_another_script_is_recognised():
    words = ["счёт", "оплата", "возврат", "карта", "списали", "дважды", "деньги", "верните"]
    texts = [" ".join(np.random.default_rng(n).choice(words, 4)) for n in range(21)]
    router = trained().learn(texts[:20], ["russian"] * 20)
    assert router.predict(texts[20]).tolist() == ["russian"]


@both
def test_a_correction_replaces_the_label(kind):
    text, label = TRAIN.text.iloc[0], TRAIN.label[TRAIN.label != TRAIN.label.iloc[0]].iloc[0]
    router = trained(kind).learn([f"{text.upper()}!"], [f" {label.title()}"])
    assert router.changes_[0] == "Corrected the label of 1 text."
    assert router.assess(text).label[0] == label
    assert len(router.archive_.texts) == len(trained(kind).archive_.texts)


@both
def test_a_class_can_be_renamed(kind):
    rows = TRAIN[TRAIN.label == "cancellation"]
    router = trained(kind).learn(rows.text, ["leaving"] * len(rows))
    assert "leaving" in router.classes_ and "cancellation" not in router.classes_
    assert "Removed 'cancellation', which had no text left." in router.changes_


def test_learning_what_it_knows_changes_no_answer():
    router = trained().learn(TRAIN.text[:100], TRAIN.label[:100])
    assert router.changes_[0] == "Knew 100 texts already."
    before, after = (x.assess(TRAFFIC.text) for x in (trained(), router))
    pd.testing.assert_frame_equal(before, after, atol=0.02)


def test_the_surplus_is_not_forgotten(monkeypatch):
    monkeypatch.setattr(kernel, "EXACT_TEXTS", 150)
    router = NoveltyClassifier("lexical").fit(TRAIN.text, TRAIN.label)
    before, size = router.predict_proba(TRAFFIC.text).argmax(1), len(router.reference_)
    router.learn(SPAM[:1], ["<novel>"])
    assert np.mean(router.predict_proba(TRAFFIC.text).argmax(1) == before) > 0.97
    assert len(router.reference_) == size


@both
@pytest.mark.parametrize("random", [None, True])
def test_a_random_sample_restores_the_rate(kind, random):
    router = trained(kind)
    assert flagged(router, CHATS.text[100:]) > 0.1
    router.learn(CHATS.text[:100], CHATS.label[:100], random)
    assert "was reset" in router.changes_[-1] and flagged(router, CHATS.text[100:]) < 0.08
    assert np.array_equal(np.sort(router.baseline_.scores), router.reference_)


@both
@pytest.mark.parametrize("picked", ["strangest", "theme", "mixed", "said so", "skimmed"])
def test_picked_rows_stay_out_of_the_reference(kind, picked):
    router = trained(kind)
    pool = CHATS if picked != "mixed" else pd.concat([TRAFFIC, CHATS], ignore_index=True)
    strangest = pool.iloc[np.argsort(-router.novelty_score(pool.text))[:30]]
    rows, random = {
        "strangest": (strangest, None),
        "theme": (CHATS[CHATS.label == "cancellation"], None),
        "mixed": (pd.concat([TRAFFIC[:60], strangest]), None),
        "said so": (CHATS[:100], False),
        "skimmed": (pool.assign(label=strangest.label), True),
    }[picked]
    router.learn(rows.text, rows.label, random)
    assert len(router.reference_) == pytest.approx(len(trained(kind).reference_), abs=3)
    assert flagged(router, STRANGE.text) > flagged(trained(kind), STRANGE.text) - 0.1


def test_a_mask_names_the_random_rows():
    router = trained().learn(CHATS.text[:150], CHATS.label[:150], np.arange(150) < 60)
    assert 55 <= len(router.reference_) <= 60


@both
def test_junk_sharpens_and_is_never_a_class(kind):
    texts, labels = [*TRAIN.text, *SPAM[:10]], [*TRAIN.label, *["<Novel>"] * 10]
    router, plain = NoveltyClassifier(MODELS[kind]).fit(texts, labels), trained(kind)
    assert router.classes_.tolist() == plain.classes_.tolist()
    assert (router.novelty_score(SPAM[10:]) > plain.novelty_score(SPAM[10:])).all()
    assert flagged(router, SPAM) == 1 and flagged(router, TRAFFIC.text) < 0.09
    assert flagged(router, STRANGE.text) >= flagged(plain, STRANGE.text) - 0.03
    assert router.assess([]).empty


@pytest.mark.parametrize("strict", [False, True])
def test_a_reference_that_was_set_aside_is_scored_again(strict):
    aside = TRAFFIC.text[:150]
    router = trained(strict=strict).calibrate(aside)
    stale = router.reference_
    router.learn([*BILLS.text[:10], *SPAM], [*BILLS.label[:10], *["<novel>"] * 20])
    assert router.untouched_ and len(router.reference_) > 140
    # The points keep their old n-gram weights, so the scores are close and not equal.
    shares = np.linspace(0.1, 0.95, 18)
    really = np.quantile(router.novelty_score(aside), shares)
    assert np.quantile(router.reference_, shares) == pytest.approx(really, abs=0.25)
    assert np.quantile(stale, shares) != pytest.approx(really, abs=0.75)


def test_learning_the_calibration_texts_does_not_sink_the_threshold():
    router = trained().calibrate(TRAFFIC.text[:150]).learn(TRAFFIC.text[:150], TRAFFIC.label[:150])
    assert flagged(router, TRAFFIC.text[150:]) < 0.09


@pytest.mark.parametrize("calibrated", [False, True])
def test_the_error_rate_holds_after_learning(calibrated):
    router = trained().set_params(max_error_rate=0.1)
    if calibrated:
        router.calibrate(TRAFFIC.text[:150], labels=TRAFFIC.label[:150])
    router.learn(BILLS.text[:40], BILLS.label[:40])
    test = pd.concat([TRAFFIC[150:], BILLS[40:60]])
    said = router.assess(test.text)
    assert (said.label != test.label)[~said.is_novel].mean() < 0.13 < said.is_novel.mean() < 0.7
    if calibrated:
        really = np.sort(router.assess(TRAFFIC.text[:150]).confidence)
        assert np.median(router.record_.confidence) == pytest.approx(np.median(really), abs=0.02)
    else:
        assert len(router.record_.right) == len(router.reference_) + 40


def test_a_saved_model_learns_as_the_original_and_keeps_no_text(tmp_path):
    texts, labels = [*BILLS.text[:10], *SPAM, TRAIN.text.iloc[0]], ["new"] * 10 + ["<novel>"] * 21
    router = reopened(reopened(trained(), tmp_path).learn(texts, labels), tmp_path)
    expected = trained().learn(texts, labels)
    pd.testing.assert_frame_equal(router.assess(TRAFFIC.text), expected.assess(TRAFFIC.text))
    assert read_model(tmp_path).texts is None and b"cruise" not in pickle.dumps(expected)
    assert router.learn(texts, labels).changes_[0] == "Knew 31 texts already."


@pytest.mark.parametrize("kind", ["lexical", "strict", "default", "calibrated", "texts"])
def test_a_model_of_the_first_format_learns(kind, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / f"saved/v1-{kind}.zip", tmp_path)
    router = load(tmp_path)
    before = flagged(router, TRAFFIC.text)
    seen = router.archive_.texts[0] if router.archive_ else "मेरा बिल दो बार काटा गया है"
    router.learn([*SPAM[:10], seen], ["cruises"] * 11)
    assert "Corrected the label of 1 text." in router.changes_
    assert set(router.predict(SPAM[10:])) == {"cruises"}
    assert flagged(router, TRAFFIC.text) == pytest.approx(before, abs=0.15)
    again = reopened(router, tmp_path / "again")
    assert again.model_.lexicon_.table == "format 1"
    pd.testing.assert_frame_equal(again.assess(SAMPLE.text[:50]), router.assess(SAMPLE.text[:50]))


def test_a_network_needs_its_texts_except_for_junk(tmp_path):
    router = NoveltyClassifier(TextCNNClassifier("B", max_steps=5)).fit(
        TRAIN.text[:99], TRAIN.label[:99]
    )
    bare = reopened(router, tmp_path)
    with pytest.raises(InputError, match="keep_texts"):
        bare.learn(BILLS.text[:5], BILLS.label[:5])
    assert flagged(reopened(bare.learn(SPAM, ["<novel>"] * 20), tmp_path), SPAM) == 1
    kept = reopened(router, tmp_path, keep_texts=True).learn(BILLS.text[:5], BILLS.label[:5])
    assert "billing" in reopened(kept, tmp_path, keep_texts=True).classes_


def test_integer_classes_stay_integers():
    router = NoveltyClassifier("lexical").fit(TRAIN.text, pd.factorize(TRAIN.label)[0])
    router.learn([*BILLS.text[:30], *SPAM], ["99"] * 30 + [-1] * 20)
    assert router.predict([BILLS.text.iloc[0], SPAM[0]]).tolist() == [99, -1]


@both
@pytest.mark.parametrize(
    ("texts", "labels", "options", "cause"),
    [
        ([], [], {}, "nothing to learn"),
        (["Hello", ""], [" ", "billing"], {}, "nothing to learn"),
        (["Hello"], ["a", "b"], {}, "lengths differ"),
        (["Hello"], [["a"]], {}, "one label"),
        (["Hello"], ["a"], {"random": ["flagged"]}, "booleans"),
        (TRAIN.text, ["same"] * 400, {}, "would leave it 1"),
        (TRAIN.text, ["<novel>"] * 400, {}, "would leave it 0"),
    ],
)
def test_mistakes_name_their_cause(kind, texts, labels, options, cause):
    with pytest.raises(InputError, match=cause):
        trained(kind).learn(texts, labels, **options)


@both
def test_an_interrupted_learn_changes_nothing(kind, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    router = trained(kind)
    before = router.assess(TRAFFIC.text, evidence=1)
    monkeypatch.setattr(learning, "_changes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        router.learn([*CHATS.text[:99], *SPAM], [*CHATS.label[:99], *["<novel>", "new"] * 10])
    pd.testing.assert_frame_equal(router.assess(TRAFFIC.text, evidence=1), before)


def test_the_command_learns_from_a_sheet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    router = trained()
    router.columns_ = {"text": "Message", "label": "Team"}
    router.save("model", keep_texts=True)
    parts = CHATS[:60].assign(picked="random"), BILLS[:30].assign(picked="flagged")
    sheet = pd.concat([*parts, CHATS[60:90].assign(picked="flagged", label="")])
    sheet.assign(theme=1, Team="wrong").to_csv("sheet.csv", index=False)
    pd.DataFrame({"Message": SPAM, "Team": "<novel>", "Text": "x"}).to_csv("spam.csv", index=False)
    assert main(["learn", "model", "sheet.csv", "spam.csv", "--out", "new"]) == 0
    said = capsys.readouterr().out
    assert "'billing', from 30" in said and "20 texts as novel" in said and "over 30 rows" in said
    assert 55 <= len(load("new").reference_) <= 60 and "billing" not in load("model").classes_
    assert main(["learn", "model", "sheet.csv", "--picked"]) == 0
    assert len(load("model").reference_) == len(router.reference_)
    assert BILLS.text.iloc[0] in load("model").archive_.texts
    sheet.assign(theme=1, label="").to_csv("blank.csv", index=False)
    assert main(["learn", "model", "blank.csv", "--out", "none"]) == 2 and not Path("none").exists()


def test_a_new_class_is_not_swamped_by_the_large_ones():
    rows = pd.concat([TRAFFIC[:90], BILLS[:18]])
    router = trained().learn(rows.text, rows.label)
    assert router.model_.detector_.sharpness.argmax() == router.classes_.tolist().index("billing")
    assert (router.assess(BILLS.text[18:]).label == "billing").mean() > 0.25


def learned(classes, labels):
    "A router of these classes, after a review with these labels."
    names = np.resize(np.array(classes, object), 120)
    router = NoveltyClassifier("lexical").fit(TRAIN.text[:120], names)
    return router.learn(TRAFFIC.text[: len(labels)], labels)


def test_a_spreadsheet_spelling_is_the_class():
    classes = ["003", "1.5", "C", "ORDER_STATUS"]
    router = learned(classes, ["order status", "3", "novel", "15", "-3", "C#", "a b", "a_b"])
    assert set(router.classes_) == {*classes, "15", "-3", "C#", "a b"}
    said = "Read 'order status', '3', 'novel', 'a_b' as 'ORDER_STATUS', '003', '<novel>', 'a b'."
    assert said in router.changes_ and "Learned 1 text as novel." in router.changes_


def test_a_spelling_of_two_classes_is_refused():
    assert len(learned(["03", "003"], ["03"]).classes_) == 2
    with pytest.raises(InputError, match="'3' could be any of '003', '03'"):
        learned(["03", "003"], ["3"])


def test_a_placeholder_is_no_class_unless_it_was_one():
    router = learned(["novel", "unknown"], ["?", "N/A", "Junk", "?", "unknown", "Novel", None])
    assert router.classes_.tolist() == ["novel", "unknown"]
    said = " ".join(router.changes_)
    assert "Added 2 texts to known" in said and "1 row with no label" in said
    assert "4 rows labelled '?', 'N/A', 'Junk'. Write <novel>" in said
    with pytest.raises(InputError, match=r"nothing to learn.*Write <novel>"):
        trained().learn(["Hello"], ["junk"])


def test_conflicting_labels_are_reported():
    known = TRAIN.label.iloc[0]
    router = trained().learn(SPAM[:3] * 2, ["cruises", "<novel>", known, *[known] * 3])
    said = " ".join(router.changes_)
    assert "2 texts had conflicting" in said and "learned as 'cruises', '<novel>'." in said
    assert "conflicting" not in " ".join(trained().learn(SPAM[:1] * 2, [known] * 2).changes_)


def test_a_limit_out_of_reach_names_its_option():
    router = trained().set_params(max_error_rate=0.1)
    wrong = np.random.default_rng(0).permutation(CHATS.label[:100])
    with pytest.raises(InputError, match=r"Nothing was learned.*--max-error-rate"):
        router.learn(CHATS.text[:100], wrong, True)
    router.set_params(max_error_rate=1).learn(CHATS.text[:100], wrong, True)


def test_junk_pulls_in_full_only_beside_known_texts_of_its_style():
    known, novel = ([f"hi pls {text} thx" for text in x.text] for x in (TRAFFIC, STRANGE))
    junk, labels = novel[::2], ["<novel>"] * len(novel[::2])
    alone = trained().learn(junk, labels)
    assert flagged(alone, known) < 0.5 and flagged(alone, novel[1::2]) > 0.9  # 0.98 with the alert
    assert "Label a random sample" in alone.changes_[-1]
    themed = trained().learn([*junk, *BILLS.text[:30]], [*labels, *BILLS.label[:30]])
    assert not themed.model_.detector_.alerts.weights[:, 1].any()
    alone.learn(known[:100], TRAFFIC.label[:100], True)
    assert alone.model_.detector_.alerts.weights[:, 1].any() and flagged(alone, known[100:]) < 0.09


def test_a_small_sample_says_what_its_threshold_costs():
    texts, labels = [*CHATS.text[:30], *SPAM[:15]], [*CHATS.label[:30], *["<novel>"] * 15]
    said = trained().learn(texts, labels, True).changes_[-1]
    assert "from 30 random" in said and "expect 3.2% false alarms (0.2% to 9.5%)" in said
    assert "About 110 more random rows" in said
    said = trained().learn(CHATS.text[:150], CHATS.label[:150], True).changes_[-1]
    assert "was reset" in said and "rough" not in said
