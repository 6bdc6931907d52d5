"""Models saved in any released format must load, and answer as they did, for ever.

If this fails, fix the code or add a format version: do not make the archives again. Run as a
script, it writes the archives that the current version lacks.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import textnovelty
from textnovelty import InputError, NoveltyClassifier
from textnovelty.corpora import load_sample
from textnovelty.ensembles import Ensemble
from textnovelty.models.storage import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"
WITH_ENCODER = ["default", "accurate", "calibrated", "texts"]
KINDS = ["lexical", "strict", "textcnn", "ensemble", *WITH_ENCODER]
AWKWARD = [
    ("I was charged 49.99 twice on invoice 20481177, card 4929 1234 5678 9012", "billing"),
    ("Error 404 when I pay, so send the bill to ana.k@example.com", "billing"),
    ("मेरा बिल दो बार काटा गया है", "billing"),
    ("Claim ZK-48213977-QX: my car 🚗 was hit, call +44 20 7946 0958", "car_insurance"),
    ("Is my car covered when I drive to my C++ course?", "car_insurance"),
    ("Flight BA2490 was cancelled ✈️ and I missed the C# conference", "travel_insurance"),
]
QUESTIONS = [
    *(text for text, _ in AWKWARD),
    "I was charged 12.50 twice on invoice 99310042",
    "Error 500 when I pay, write to bo@example.org or see https://example.org/pay?id=77",
    "Claim AB-10022931-TT: my car 😡 was hit",
    "Is my car covered when I drive to my C# course?",
    "मेरा बल दो बार कटा गया है",
    "ＭＹ ＣＡＲ was stolen",
    "Grüße: my café was charged twice",
    "Where can I buy a second-hand piano?",
    *["C++", "🚗", "👍", "20481177", "qzxjv wkpfh", "?!", ""],
]


def test_every_kind_of_the_first_format_is_kept():
    assert {file.stem for file in SAVED.glob("v1-*.zip")} == {f"v1-{kind}" for kind in KINDS}


@pytest.mark.parametrize("name", sorted(file.stem for file in SAVED.glob("*.zip")))
def test_an_old_model_answers_as_it_did(name, tmp_path):
    shutil.unpack_archive(SAVED / f"{name}.zip", tmp_path)
    expected = pd.read_json(tmp_path / "answers.json", orient="table")
    clf, kind = textnovelty.load(tmp_path, device="cpu"), name.partition("-")[2]
    answers = clf.assess(expected.pop("text"), evidence=int(kind == "texts"))
    if kind in WITH_ENCODER:  # which runs in bfloat16 on some processors, and float32 on others
        ranks = (answers.pop("p_value") - expected.pop("p_value")) * (len(clf.reference_) + 1)
        assert np.abs(ranks).max() < 2.5
        del answers["runner_up"], expected["runner_up"]  # often a near tie
    tolerance = {"atol": 0.05, "rtol": 0.01} if kind in WITH_ENCODER else {"atol": 1e-3}
    pd.testing.assert_frame_equal(answers, expected, check_dtype=False, **tolerance)


def damaged(entries):
    "Versions of a JSON value with one entry, at any depth, misspelt or of the wrong type."
    if isinstance(entries, list) and entries:
        yield from ([worse, *entries[1:]] for worse in damaged(entries[0]))
    for key, value in entries.items() if isinstance(entries, dict) else ():
        yield {name + "x" * (name == key): item for name, item in entries.items()}
        yield from (entries | {key: worse} for worse in [None, "?", [], *damaged(value)])


@pytest.mark.parametrize("kind", ["lexical", "textcnn"])
def test_a_malformed_manifest_of_the_first_format_never_gives_a_traceback(kind, tmp_path):
    shutil.unpack_archive(SAVED / f"v1-{kind}.zip", tmp_path)
    file, refused = tmp_path / "textnovelty.json", 0
    for manifest in damaged(json.loads(file.read_text())):
        file.write_text(json.dumps(manifest))
        try:
            textnovelty.load(tmp_path, device="cpu").assess(["my car"])
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused > 50


def test_the_accurate_model_trains_on_two_encoders_and_survives_a_save(tmp_path):
    sample = textnovelty.load_corpus("sample")
    train = sample.query("split == 'train'").groupby("label").head(8)
    test = sample.query("split == 'test'")[::4]
    clf = NoveltyClassifier("accurate").fit(train.text, train.label)
    assert clf.embed(["my car"]).shape == (1, 768 + 384)
    table = textnovelty.load(clf.save(tmp_path)).assess(test.text)
    pd.testing.assert_frame_equal(table, clf.assess(test.text), atol=1e-3)
    assert (table.label == test.label)[~test.novel].mean() > 0.7
    assert roc_auc_score(test.novel, table.novelty_score) > 0.7


def coarsened(model):
    "A TextCNN whose weights take a few distinct values, which makes a small archive."
    for weights in model.network_.state_dict().values():
        step = 2 * weights.abs().mean().clamp(min=1e-6)
        weights.copy_((weights / step).round() * step + 0.0)
    return type(model).from_state(*model.get_state())


def fitted(kind, rows):
    train = rows.groupby("label").head(14 if kind == "strict" else 7)
    texts, labels = zip(*train.to_numpy(), *AWKWARD, strict=True)
    network = textnovelty.TextCNNClassifier("DMU", max_steps=40, precision="float32")
    clf = {
        "lexical": NoveltyClassifier("lexical"),
        "strict": NoveltyClassifier("lexical", false_alarm_rate=0.25, strict=True),
        "textcnn": NoveltyClassifier(network),
        "ensemble": NoveltyClassifier(Ensemble(network, members=2)),
        "accurate": NoveltyClassifier("accurate"),
    }.get(kind, NoveltyClassifier())
    clf.fit(list(texts), list(labels))
    if kind == "textcnn":
        clf.model_ = coarsened(clf.model_)
    if kind == "ensemble":
        clf.model_.members_ = [coarsened(member) for member in clf.model_.members_]
    return clf.calibrate(rows.text[-48:-8], force=True) if kind == "calibrated" else clf


def write_archive(kind, target):
    sample = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
    rows = sample[sample.label.isin(["billing", "car_insurance", "travel_insurance"])]
    clf, texts = fitted(kind, rows), [*rows.text[-8:], *QUESTIONS]
    with tempfile.TemporaryDirectory() as folder:
        clf.save(folder, keep_texts=kind in ("lexical", "texts"))
        answers = clf.assess(texts, evidence=int(kind == "texts")).assign(text=texts)
        answers.to_json(Path(folder, "answers.json"), orient="table", index=False)
        shutil.make_archive(target.with_suffix(""), "zip", folder)


if __name__ == "__main__":
    for kind in KINDS:
        if not (target := SAVED / f"v{FORMAT_VERSION}-{kind}.zip").exists():
            write_archive(kind, target)
