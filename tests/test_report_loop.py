"""The report's batch figures, its advice on automation, and saved models side by side."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from textnovelty import DataWarning, InputError, NoveltyClassifier, evaluate, load
from textnovelty.cli import main
from textnovelty.corpora import load_sample, sample_path

SAMPLE = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
TRAIN, TEST, NOVEL = SAMPLE[:450], SAMPLE[450:], load_sample(novel=True)[0]
LABEL_OF = dict(zip(SAMPLE.text, SAMPLE.label, strict=True))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    "A router that lacks the class billing, and its successor."
    root, parts = tmp_path_factory.mktemp("models"), {"old": TRAIN.query("label != 'billing'")}
    return [
        NoveltyClassifier("lexical", 0.1).fit(rows.text, rows.label).save(root / name)
        for name, rows in (parts | {"new": TRAIN}).items()
    ]


@pytest.mark.parametrize(("rings_at", "found"), [(0, 0), (7, 10), (15, 20), (25, 30), (99, np.inf)])
def test_batches_hold_one_class_at_a_tenth_and_the_alarm_is_bisected(rings_at, found, monkeypatch):
    calls = []

    def discover(router, texts, groups):
        new = pd.Series([LABEL_OF[x] for x in texts]).pipe(
            lambda x: x.mask(x.isin(router.classes_))
        )
        calls.append((new.nunique(), new.count() / len(new)))
        decisions = pd.DataFrame({"is_novel": new.notna()})
        return SimpleNamespace(decisions=decisions, alarm=new.count() >= rings_at)

    monkeypatch.setattr(NoveltyClassifier, "discover", discover)
    unseen = ["billing", "car_insurance"]
    train, known = TRAIN[~TRAIN.label.isin(unseen)], TEST[~TEST.label.isin(unseen)]
    test = pd.concat([known, SAMPLE[SAMPLE.label.isin(unseen)]])
    report = evaluate(train.text, train.label, "lexical", test=(test.text, test.label))
    top = report.batches.texts.max()
    assert 25 <= top < 40 and sorted(report.batches.held_out) == unseen
    assert report.summary.alarm_at[0] == (top if found == 30 else found)
    assert max(x for x, _ in calls) == 1 and max(x for _, x in calls) <= 0.1 and len(calls) <= 6
    assert "alone and 100 in a batch" in report.verdict
    assert ("even with no new class" in report.verdict) == (found == 0)
    assert ("rang in 0 of 2" in report.verdict) == (found == np.inf)


def test_a_real_batch_catches_more_than_judging_alone():
    batches = evaluate(SAMPLE.text, SAMPLE.label, "lexical").batches
    assert len(batches) == 6 and batches.false_alarm_rate.mean() < 0.08
    assert batches.caught_in_batch.mean() > batches.caught_alone.mean()


def test_the_advice_is_what_a_router_with_that_setting_does():
    data = {"test": (TEST.text, TEST.label), "novel_texts": NOVEL}
    report = evaluate(TRAIN.text, TRAIN.label, "lexical", max_error_rate=0.07, **data)
    router = NoveltyClassifier("lexical", max_error_rate=0.07).fit(TRAIN.text, TRAIN.label)
    rows = SAMPLE.loc[report.scores.document[~report.scores.novel]]
    said, slipped = router.assess(rows.text), (router.predict(NOVEL) != "<novel>").mean()
    routed, wrong = ~said.is_novel, ~said.is_novel & (said.label != rows.label)
    day = (950 * wrong.mean() + 50 * slipped) / (950 * routed.mean() + 50 * slipped)
    row = report.routing.set_index("max_error_rate").loc[0.07]
    expected = [routed.mean(), wrong.sum() / routed.sum(), day]
    measured = row[["share_automated", "error_rate", "error_rate_with_50_novel"]]
    assert measured.tolist() == pytest.approx(expected, abs=0.01)
    assert report.summary.routed_correctly[0] == pytest.approx((routed & ~wrong).mean(), abs=0.01)
    assert report.summary.false_alarm_rate[0] < 0.1 < report.scores.unsure.mean()
    assert "You set <code>--max-error-rate 0.07" in report.html


def test_a_rate_out_of_reach_still_gives_a_report():
    report = evaluate(TRAIN.text, TRAIN.label, "lexical", max_error_rate=0.001, hold_out="billing")
    assert "No message could be routed" in report.html


def test_saved_models_are_compared_as_they_are(folders, monkeypatch):
    monkeypatch.setattr(NoveltyClassifier, "fit", None)
    report = evaluate(model=folders, test=(TEST.text, TEST.label.str.title()), novel_texts=NOVEL)
    texts = np.array([*TEST.text, *NOVEL])
    for folder in folders:
        rows = report.scores[report.scores.setup == folder.name]
        said = load(folder).assess(texts[rows.document])
        assert rows.flagged.tolist() == said.is_novel.tolist()
        assert rows.predicted.tolist() == said.label.str.title().tolist()
    given = "(your novel texts)"
    new_to = report.novelty.groupby("model").held_out.agg(set).to_dict()
    assert new_to == {"old": {"Billing", given}, "new": {given}}
    assert "Only some models know 'Billing'" in report.verdict
    assert "old routes 0 correctly" in report.verdict and "Tested as saved" in report.html
    caught = report.comparison.query("measure == 'catch_rate'").value.tolist()
    assert caught == pytest.approx(report.novelty.query("held_out == @given").catch_rate.tolist())


def test_a_saved_model_beside_one_that_is_trained_alike(folders):
    models = [folders[1], "lexical"]
    report = evaluate(
        *TRAIN.T.to_numpy(), models, false_alarm_rate=0.1, test=(TEST.text, TEST.label)
    )
    assert report.comparison.difference.abs().max() < 0.01


def test_a_saved_model_on_its_training_texts_is_remarked_on(folders):
    with pytest.warns(DataWarning, match="look like the training texts of new"):
        evaluate(model=folders[1], test=(TRAIN.text, TRAIN.label))


def test_mistakes_with_saved_models(folders):
    with pytest.raises(InputError, match="--test"):
        evaluate(TRAIN.text, TRAIN.label, folders[0], novel_texts=NOVEL)
    with pytest.raises(InputError, match="Give texts and labels"):
        evaluate(model=[folders[0], "lexical"], test=(TEST.text, TEST.label))
    with pytest.raises(InputError, match="No test text has a class that old knows"):
        evaluate(model=folders[0], test=load_sample(novel=True))


def test_rows_marked_novel_are_no_class():
    report = evaluate(
        [*TRAIN.text, *NOVEL], [*TRAIN.label, *["<novel>"] * 48], "lexical", max_trials=2
    )
    assert "<novel>" not in set(report.scores.label) and report.rows.rows.tolist() == [450, 48]


def test_the_command_needs_no_training_file(folders, tmp_path, capsys):
    TEST.to_csv(test := tmp_path / "test.csv", index=False)
    command = ["evaluate", *(f"--model={x}" for x in folders), f"--test={test}"]
    command += [f"--novel={sample_path(novel=True)}", "--max-error-rate=0.1"]
    assert main([*command, f"--out={tmp_path / 'report'}"]) == 0
    summary = pd.read_csv(tmp_path / "report/summary.csv")
    assert summary[["asked", "max_error_rate"]].to_numpy().tolist() == [[0.1, 0.1]] * 2
    assert main([*command, f"--out={folders[0]}"]) == 2
    assert "is the input" in capsys.readouterr().err
