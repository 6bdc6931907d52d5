"""Models saved in format version 1 must load, and answer as they did, for ever.

If this fails, mend the code or add a format version: do not make the archives again. Run as a
script, it writes the archives that a new version lacks.
"""

import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import textnovelty
from textnovelty.corpora import load_sample
from textnovelty.storage import FORMAT_VERSION

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", ["lexical", "textcnn"])
def test_an_old_model_answers_as_it_did(kind, version, tmp_path):
    shutil.unpack_archive(SAVED / f"v{version}-{kind}.zip", tmp_path)
    expected = pd.read_json(tmp_path / "answers.json", orient="table")
    answers = textnovelty.load(tmp_path, device="cpu").assess(expected.pop("text"))
    pd.testing.assert_frame_equal(answers, expected, atol=1e-3, check_dtype=False)


def write_archive(kind, target):
    sample = pd.DataFrame(dict(zip(["text", "label"], load_sample(), strict=True)))
    rows = sample[sample.label.isin(["billing", "car_insurance", "travel_insurance"])]
    train = rows.groupby("label").head(7)
    model = textnovelty.TextCNNClassifier("DMU", max_steps=40) if kind == "textcnn" else kind
    clf = textnovelty.NoveltyClassifier(model).fit(train.text, train.label)
    if kind == "textcnn":  # weights of a few distinct values make a small archive
        for weights in clf.model_.network_.state_dict().values():
            step = 2 * weights.abs().mean().clamp(min=1e-6)
            weights.copy_((weights / step).round() * step + 0.0)
        clf.model_ = type(clf.model_).from_state(*clf.model_.get_state())
    texts = [*rows.text[-8:], "", "qzxjv wkpfh", "Grüße: my café was charged twice"]
    with tempfile.TemporaryDirectory() as folder:
        clf.save(folder, keep_texts=kind == "lexical")
        answers = clf.assess(texts).assign(text=texts)
        answers.to_json(Path(folder, "answers.json"), orient="table", index=False)
        shutil.make_archive(target.with_suffix(""), "zip", folder)


if __name__ == "__main__":
    for kind in ("lexical", "textcnn"):
        if not (target := SAVED / f"v{FORMAT_VERSION}-{kind}.zip").exists():
            write_archive(kind, target)
