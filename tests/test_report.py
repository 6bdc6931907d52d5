"""`evaluate`: its scores are a real model's, nothing leaks, and the page holds up in a browser."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import textnovelty
from textnovelty import InputError, NoveltyClassifier, evaluate
from textnovelty.corpora import load_sample
from textnovelty.evaluation.comparison import compare
from textnovelty.protocol import run_trials
from textnovelty.splits import hide_classes

SAMPLE = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
THREE = SAMPLE[SAMPLE.label.isin(["billing", "car_insurance", "travel_insurance"])]
THREE = THREE.groupby("label").head(30).reset_index(drop=True)
BAYES = make_pipeline(TfidfVectorizer(), MultinomialNB())
MODELS = {
    "lexical": lambda: "lexical",
    "default": lambda: None,
    "textcnn": lambda: textnovelty.TextCNNClassifier("DMU", max_steps=3),
    "pipeline": lambda: BAYES,
}
MARKUP = ["<script>window.hacked=1</script>", "=1+1 $x^$ {{ 7 * 7 }}", '"><img src=x> 保险 تأمين']


@pytest.mark.parametrize("kind", MODELS)
def test_scores_are_those_of_a_model_really_trained_without_the_class(kind):
    scores = evaluate(THREE.text, THREE.label, MODELS[kind](), hold_out="billing").scores
    run = scores[scores.held_out == "billing"]
    train = THREE.drop(run.document)
    assert "billing" not in set(train.label) and run.novel.sum() == 30
    real = NoveltyClassifier(MODELS[kind]()).fit(train.text, train.label)
    expected = real.assess(THREE.text[run.document])
    np.testing.assert_allclose(
        run[["softmax_score", "novelty_score", "p_value"]],
        expected[["confidence", "novelty_score", "p_value"]],
        atol=1e-4,
    )
    assert run.predicted.tolist() == expected.label.tolist()
    assert run.flagged.tolist() == expected.is_novel.tolist()


@pytest.mark.parametrize("kind", MODELS)
def test_nothing_of_a_hidden_class_reaches_vocabulary_tuning_or_calibration(kind):
    "Whatever the hidden texts say, in any part, the known texts score the same."
    split = np.resize(["train", "train", "train", "validation", "test"], len(THREE))
    trial = hide_classes(THREE.label, split, ["billing"])
    others = SAMPLE.text[SAMPLE.label == "life_insurance"].to_numpy()[:30]
    swapped = THREE.text.copy()
    swapped[THREE.label == "billing"] = others
    models = {kind: NoveltyClassifier(MODELS[kind]())}
    one, two = (run_trials(models, texts, THREE.label, [trial]) for texts in (THREE.text, swapped))
    pd.testing.assert_frame_equal(one[~one.novel], two[~two.novel], atol=1e-5)
    assert not np.allclose(one.novelty_score[one.novel], two.novelty_score[two.novel])


def test_texts_are_encoded_once_for_all_trials(monkeypatch):
    from textnovelty.features.encoder import Encoder

    encode, sizes = Encoder.encode, []
    monkeypatch.setattr(
        Encoder, "encode", lambda self, x, *a, **k: sizes.append(len(x)) or encode(self, x, *a, **k)
    )
    report = evaluate(THREE.text, THREE.label)
    assert sum(sizes) == len(THREE)
    assert "all-MiniLM-L6-v2 at " in page_text(report)


def test_a_messy_file_is_accounted_for_and_saved(tmp_path):
    extra = [("", "billing"), ("unlabelled", None), ("Is my parrot covered?", "pets")]
    extra += [(THREE.text[0], THREE.label[0].upper())] * 3
    texts, labels = zip(*extra[:3], *THREE.itertuples(index=False), *extra[3:], strict=True)
    report = evaluate(texts, labels, BAYES)
    assert report.rows.to_numpy().tolist() == [
        ["used", 94],
        ["left out: no text", 1],
        ["left out: no label", 1],
    ]
    assert [labels[row] for row in report.scores.document] == report.scores.label.tolist()
    assert [texts[row] for row in report.examples.document] == report.examples.text.tolist()
    assert report.false_alarms.texts[0] == 91
    assert "3 of the rows repeat" in report.html and "Read the label" in report.html

    (report.save(tmp_path).parent / "comparison.csv").write_text("from an earlier report")
    report.save(tmp_path)
    assert not (tmp_path / "comparison.csv").exists()
    novelty = pd.read_csv(tmp_path / "novelty.csv").set_index("held_out")
    assert novelty.counted.to_dict() == {name: name != "pets" for name in novelty.index}
    run = report.scores[report.scores.held_out == "billing"]
    assert novelty.auroc["billing"] == pytest.approx(roc_auc_score(run.novel, run.novelty_score))
    assert novelty.catch_rate["billing"] == pytest.approx((run.p_value[run.novel] <= 0.05).mean())
    mean = novelty.catch_rate.drop("pets").mean()
    assert f"about {100 * mean:.0f} would be caught" in report.verdict
    assert report.trade_off.asked.tolist() == [0.05, 0.1]  # 1% would take 99 texts


def test_a_folder_that_is_not_ours_is_refused(tmp_path):
    (tmp_path / "novelty.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        evaluate(THREE.text, THREE.label, BAYES, hold_out="billing").save(tmp_path)
    assert (tmp_path / "novelty.csv").read_text() == "mine"


def test_two_classes_give_a_report_without_a_catch_rate():
    report = evaluate(THREE.text, THREE.label == "billing", [BAYES, BAYES], examples=0)
    assert "could not be measured" in report.verdict and report.novelty.empty
    assert "With Pipeline 2, " in report.verdict
    assert "nan" not in report.html.split("<body>")[1].split("<img")[0]
    assert not any(text[:30] in report.html for text in THREE.text)


def distinct(classes, size, seed=0):
    "Texts and labels of classes that share no word."
    labels = np.repeat(list(classes), size)
    words = np.random.default_rng(seed).choice(list("bcdfghklmnpr"), (len(labels), 4, 2))
    texts = [
        " ".join([f"{label}{label}", *(f"{label}{a}{b}" for a, b in own)])
        for label, own in zip(labels, words, strict=True)
    ]
    return texts, labels.tolist()


def page_text(report):
    return re.sub(r'src="data:[^"]*"|</?(wbr|bdi)>', "", report.html.split("<body>")[1])


APART, GUESS = distinct("aeo", 20), make_pipeline(TfidfVectorizer(), DummyClassifier())
STRANGE = [f"{word} {word[::-1]}" for word in ("quartz", "zinc", "tin", "lead", "xenon", "iron")]
EXTREMES = {
    "never confused": (APART, {}, lambda x: x.confusions.empty),
    "nothing missed": (APART, {"novel_texts": STRANGE}, lambda x: x.summary.catch_rate[0] == 1),
    "all flagged": (APART, {"test": (STRANGE, [*"aeoaeo"])}, lambda x: x.automation.empty),
    "none flagged": (
        APART,
        {"model": GUESS, "novel_texts": ["aa ee", "ee oo"]},
        lambda x: not x.scores.flagged.any(),
    ),
    "never right": (
        APART,
        {"test": (distinct("aeo", 4, seed=1)[0], [*"eeeeooooaaaa"])},
        lambda x: x.summary.accuracy[0] == 0,
    ),
    "two classes": (distinct("ae", 20), {}, lambda x: x.novelty.empty and x.confusions.empty),
    "one test row": (
        APART,
        {"test": (["aa is not like the others"], ["a"])},
        lambda x: len(x.classes) == 1,
    ),
    "one novel row": (APART, {"novel_texts": ["zinc"]}, lambda x: x.novelty.texts[0] == 1),
    "one-row classes": (
        distinct("aeiou", [25, 25, 1, 1, 1]),
        {},
        lambda x: x.classes.recall[4] == 0,
    ),
}


@pytest.mark.filterwarnings("error::FutureWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("case", EXTREMES)
def test_an_extreme_result_is_still_a_report(case, tmp_path):
    data, options, is_extreme = EXTREMES[case]
    models = {"first": options.get("model", BAYES), "second": GUESS}
    report = evaluate(*data, **options | {"model": models})
    first = {
        k: x[x.model == "first"]
        for k, x in vars(report).items()
        if "model" in getattr(x, "columns", ())
    }
    assert is_extreme(replace(report, **first))
    assert not re.findall(r"\b(?:nan|NaN|None(?!:)|inf)\b|– ?(?:%|of)", page_text(report))
    report.save(tmp_path)
    assert all(len(pd.read_csv(file).columns) > 1 for file in tmp_path.glob("*.csv"))


@pytest.mark.parametrize("labels", [str, ord, lambda x: x == "a"], ids=["text", "int", "bool"])
def test_one_model_that_never_confuses_two_classes(labels):
    report = evaluate(APART[0], [labels(x) for x in APART[1]], "lexical")
    assert report.confusions.empty and "right for every message" in report.html


def test_each_figure_says_what_it_counts():
    sizes = {"billing": 90, "car_insurance": 12, "travel_insurance": 12, "account_access": 40}
    rows = pd.concat(SAMPLE[SAMPLE.label == name].head(size) for name, size in sizes.items())
    report = evaluate(rows.text, rows.label, "lexical", false_alarm_rate=0.2)
    scores, text = report.scores, page_text(report)
    novel, known = scores[scores.novel], scores[scores.held_out == ""]
    mean, pooled = novel.groupby("label").flagged.mean().mean(), novel.flagged.mean()
    assert (
        f"about {100 * mean:.0f} would be caught" in text and "4 classes, weighted equally" in text
    )
    assert f"together, {100 * pooled:.0f} in 100 were caught" in text
    assert report.summary.pooled_catch_rate[0] == pytest.approx(pooled)
    right = known.label == known.predicted
    routed = (right & ~known.flagged).mean()
    assert routed < right.mean() - 0.02
    assert f"{100 * routed:.0f}</strong> in 100 ordinary messages reach the right class" in text
    advised = float(re.search(r"Try <code>--max-error-rate ([\d.]+)", text)[1])
    automated = (~known.flagged & (known.risk <= advised)).mean()
    assert f"automates {automated:.0%} of all ordinary messages" in text


def test_a_report_on_a_test_set_says_so_and_names_what_is_too_high():
    report = evaluate(*APART, BAYES, test=(STRANGE, [*"aeoaeo"]))
    assert "tested on your test texts</b> · 66 texts, 6 of them tested" in page_text(report)
    assert "False alarms, at 100 in 100, are above the 5 you asked for" in report.verdict


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_report_is_replaced_whole_or_not_at_all(error, tmp_path, monkeypatch):
    def contents():
        return {x.name: x.read_bytes() for x in tmp_path.iterdir() if x.suffix != ".lock"}

    evaluate(*APART, [BAYES, GUESS]).save(tmp_path).chmod(0o600)
    (tmp_path / "notes.txt").write_text("mine")
    old, new = contents(), evaluate(THREE.text, THREE.label, BAYES)
    rename, countdown = Path.replace, 0

    def failing(source, target):
        nonlocal countdown
        countdown -= 1
        if countdown == 0 and error is OSError:
            raise error
        rename(source, target)
        if (tmp_path / "report.html").exists():  # as a killed process would leave it
            same = [(tmp_path / x).read_bytes() == old[x] for x in ("report.html", "scores.csv")]
            assert same[0] == same[1]
        if countdown == 0:
            raise error

    monkeypatch.setattr(Path, "replace", failing)
    for step in range(1, 100):
        countdown = step
        try:
            page = new.save(tmp_path)
            break
        except error:
            assert contents() == old
    assert step > 30 and set(old) - set(contents()) == {"comparison.csv"}
    assert page.read_text(encoding="utf-8") == new.html and page.stat().st_mode & 0o777 == 0o600


def test_a_folder_in_the_place_of_a_table_is_kept(tmp_path):
    report = evaluate(*APART, BAYES)
    (report.save(tmp_path).parent / "comparison.csv").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        report.save(tmp_path)


@pytest.mark.parametrize("protocol", ["share", "novel", "test", "test, new class", "test, all new"])
def test_each_protocol_with_numbers_for_labels(protocol):
    numbers = SAMPLE.label.factorize()[0]
    texts, labels = SAMPLE.text[:300][numbers[:300] < 4], numbers[:300][numbers[:300] < 4]
    later = {
        name: (SAMPLE.text[300:][mask[300:]], numbers[300:][mask[300:]])
        for name, mask in [("test", numbers < 4), ("new", numbers < 5), ("all", numbers == 4)]
    }
    options, expected = {
        "share": ({"known_share": 0.5, "max_trials": 12}, {0, 1, 2, 3}),
        "novel": ({"novel_texts": later["all"][0]}, {"(your novel texts)"}),
        "test": ({"test": later["test"]}, {0, 1, 2, 3}),
        "test, new class": ({"test": later["new"]}, {4}),
        "test, all new": ({"test": later["all"]}, {4}),
    }[protocol]
    report = evaluate(texts, labels, "lexical", **options)
    assert set(report.novelty.held_out) == expected
    assert set(report.classes.label) == {0, 1, 2, 3}
    assert report.summary.auroc[0] > 0.55
    if protocol in ("test", "test, new class"):
        assert report.scores.document.min() == len(texts)
    if protocol == "novel":
        assert "(your novel texts)" in report.html


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"hold_out": "billing", "known_share": 0.5}, "at most one"),
        ({"hold_out": "Biling"}, "no class 'Biling'"),
        ({"model": ["lexical", "bert"]}, "no model 'bert'"),
        ({"false_alarm_rate": 0.01}, "at least 99 distinct training texts"),
        ({"strict": True}, "at least 118"),
        ({"strict": True, "groups": np.arange(90) // 3}, "unrelated .* left with 20"),
        ({"groups": [1, 2]}, "2 .*90|90 .*2"),
        ({"novel_texts": ["", None]}, "all empty"),
        ({"test": (["a text"], [])}, "lengths differ"),
    ],
)
def test_mistakes_are_found_before_any_training(options, cause, monkeypatch):
    monkeypatch.delattr("textnovelty.report.run_trials")
    with pytest.raises(InputError, match=cause):
        evaluate(THREE.text, THREE.label, **options)


@pytest.mark.parametrize("protocol", ["hidden classes", "novel", "test"])
def test_a_thread_stays_on_one_side_and_reaches_the_model(protocol, monkeypatch):
    rows = THREE.sort_values("label", ignore_index=True)
    threads = [f"thread {row // 6}" for row in rows.index]  # fewer than the 19 texts that 5% takes
    thread_of, fit, trained = dict(zip(rows.text, threads, strict=True)), NoveltyClassifier.fit, []

    def recording(self, examples, *args, **options):
        trained.append(own := [thread_of[text] for text in examples.texts])
        assert pd.factorize(examples.ids)[0].tolist() == pd.factorize(pd.Series(own))[0].tolist()
        return fit(self, examples, *args, **options)

    monkeypatch.setattr(NoveltyClassifier, "fit", recording)
    options = {"novel": {"novel_texts": STRANGE}, "test": {"test": (STRANGE, rows.label[::15])}}
    texts, labels, ids = ["", *rows.text], ["billing", *rows.label], ["left out", *threads]
    report = evaluate(texts, labels, "lexical", groups=ids, **options.get(protocol, {}))
    for own, (_, run) in zip(trained, report.scores.groupby("run", sort=False), strict=True):
        assert set(own).isdisjoint(ids[row] for row in run.document if row < len(ids))
    assert "Rows of one group" in report.html


def simulated(rng, gain):
    "Two models' scores for 12 classes. `gain` lifts the second's on novel texts."
    label = np.repeat(np.arange(12), 30)
    runs = [pd.DataFrame({"run": "all", "held_out": "", "label": label, "novel": False})]
    runs += [runs[0].assign(run=str(x), held_out=str(x), novel=label == x) for x in range(12)]
    rows = pd.concat(runs).rename_axis("document").reset_index()
    tables = []
    for setup, lift in [("a", 1), ("b", 1 + gain)]:
        score = (
            rng.normal(size=360)[rows.document] + rows.novel * rng.normal(lift, 0.3, 12)[rows.label]
        )
        right = rng.random(360)[rows.document] < 0.8
        found = {"novelty_score": score, "flagged": score > 1.64, "predicted": rows.label * right}
        tables.append(rows.assign(setup=setup, **found))
    return pd.concat(tables)


def test_bootstrap_intervals_cover_no_difference_and_find_a_real_one():
    rng = np.random.default_rng(0)
    same = pd.concat(compare(simulated(rng, 0), draws=200) for _ in range(12)).query("model == 'b'")
    assert ((same.low < 0) & (same.high > 0)).mean() >= 0.85
    width = (same.high - same.low)[same.measure == "accuracy"].mean()
    assert width == pytest.approx(2 * 1.96 * np.sqrt(2 * 0.817 * 0.183 / 360), rel=0.15)
    better = compare(simulated(rng, 1), draws=200).query("model == 'b'").set_index("measure")
    assert (better.low[["auroc", "catch_rate"]] > 0).all()


LONG = [
    "international_telecommunications_reimbursement/correspondence.acknowledgement",
    "Credit reporting, credit repair services, or other personal consumer reports",
    "Berufsunfähigkeitsschutz",
    "ਕਲਾਸ_" + "x" * 70,
]
SPILLS = """[...document.querySelectorAll('html, td, th')]
    .filter(x => x.scrollWidth > x.clientWidth + 1)
    .map(x => x.tagName + x.innerText.slice(0, 40))"""
HIDDEN_VALUES = """[...document.querySelectorAll('td')].filter(cell => {
    const head = cell.closest('table').rows[0].cells[cell.cellIndex];
    const named = head.checkVisibility()
        || getComputedStyle(cell, '::before').content.includes(head.textContent);
    return cell.textContent.trim() && !(cell.checkVisibility() && named);
}).map(cell => cell.textContent)"""
BROKEN_WORDS = """() => {
    const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    const letters = /[\\p{sc=Latin}\\d]+/gu;
    while (nodes.nextNode()) for (const word of nodes.currentNode.data.matchAll(letters)) {
        const range = new Range();
        range.setStart(nodes.currentNode, word.index);
        range.setEnd(nodes.currentNode, word.index + word[0].length);
        const lines = new Set([...range.getClientRects()].map(box => box.top));
        if (lines.size > 1 && word[0].length < 30) broken.push(word[0]);
    }
    return broken;
}"""


def hostile_report(classes):
    "A report whose labels and texts hold markup, formulas and scripts of several directions."
    rng = np.random.default_rng(0)
    names = MARKUP + [f"{LONG[n % len(LONG)]} {n}" for n in range(classes - 3)]
    numbers = np.repeat(np.arange(classes), 30 if classes < 10 else 10)
    words = ["".join(x) for x in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (2000, 9))]
    own = 4 * numbers[:, None] + rng.integers(6, size=(len(numbers), 3))
    picks = np.c_[own, rng.integers(700, 2000, size=(len(numbers), 12))]
    texts = [" ".join([*(words[n] for n in row), MARKUP[0], MARKUP[2]]) for row in picks]
    labels = [names[n] for n in numbers]
    models = {MARKUP[2]: BAYES} | (dict.fromkeys(LONG[:2], BAYES) if classes < 10 else {})
    return evaluate(texts, labels, models, max_trials=3, title=MARKUP[0])


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("classes", [7, 150])
def test_the_page_in_a_browser(browser, classes, tmp_path):
    report = hostile_report(classes)
    address = report.save(tmp_path / "report").as_uri()
    assert "'=1+1" in (tmp_path / "report" / "novelty.csv").read_text(encoding="utf-8")
    tab, requests, complaints = browser.new_context(offline=True).new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(address)
    assert tab.inner_text("h1").startswith("Of 100 messages from a new class")
    assert ("hidden in 3 groups of up to 50" in tab.inner_text("#rows")) == (classes == 150)
    for summary in tab.locator("summary").all():
        summary.click()
    assert tab.locator("#novelty tbody tr:visible").count() == classes
    assert all(markup in tab.inner_text("#novelty") for markup in MARKUP)
    assert MARKUP[0] in tab.inner_text("#examples") and MARKUP[0] in tab.title()
    assert tab.evaluate("[window.hacked, document.scripts.length]") == [None, 0]
    assert tab.evaluate("[...document.images].map(x => x.naturalWidth > 0)") == [True] * 4
    assert all(len(alt.split()) > 8 for alt in tab.evaluate("[...document.images].map(x => x.alt)"))
    for width in (1280, 740, 360):
        tab.set_viewport_size({"width": width, "height": 800})
        assert [tab.evaluate(x) for x in (SPILLS, HIDDEN_VALUES, BROKEN_WORDS)] == [[], [], []]
        assert min(tab.evaluate("[...document.images].map(x => x.width / x.naturalWidth)")) > 0.85
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []

    (tmp_path / "notebook.html").write_text(report._repr_html_(), encoding="utf-8-sig")
    tab.goto((tmp_path / "notebook.html").as_uri())
    assert tab.frame_locator("iframe").locator("h1").inner_text() in report.verdict
