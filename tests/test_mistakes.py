"""Each mistake that a caller can make gets an error that names it."""

import datetime
import errno
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from textnovelty import (
    InputError,
    NoveltyClassifier,
    TextCNNClassifier,
    cli,
    evaluate,
    load,
    read_texts,
    splits,
)
from textnovelty.core.folders import check_folder
from textnovelty.core.texts import as_texts
from textnovelty.corpora import load_sample
from textnovelty.ensembles import Ensemble, TemperatureScaled
from textnovelty.evaluation.planning import plan_other_domain
from textnovelty.explain import explain
from textnovelty.feature_scores import FeatureScored
from textnovelty.files import reading
from textnovelty.gp import regression
from textnovelty.kernel import KernelClassifier
from textnovelty.models.storage import _sealed
from textnovelty.reproduce import reproduce
from textnovelty.shell import commands
from textnovelty.text.examples import clean_examples

TEXTS, LABELS = (column[:160] for column in load_sample())
FEW = ["my car", "my roof"], ["car", "home"]
ROWS = np.arange(2)
PIPELINE = make_pipeline(TfidfVectorizer(), LogisticRegression())


def cnn():
    return TextCNNClassifier("B", max_steps=1)


MISTAKES = {
    "not dict": lambda: as_texts({"a": "my car"}),
    "not DataFrame": lambda: as_texts(pd.DataFrame({"a": ["my car"], "b": ["car"]})),
    "Text 2 is bytes": lambda: as_texts(["my car", b"my roof"]),
    "Label 1 is list": lambda: clean_examples(FEW[0], [["car", "home"], "home"]),
    "mix strings": lambda: clean_examples(FEW[0], ["car", 7]),
    "5,001 classes": lambda: clean_examples(["a text"] * 5001, range(5001)),
    "one distinct text": lambda: splits.random_splits(*FEW),
    "both to train on and to test": lambda: splits.Trial("t", "", ROWS, ROWS[:0], ROWS[:0]),
    "one `novel` flag": lambda: splits.Trial("t", "", ROWS, ROWS + 2, ROWS[:1]),
    'must be "auto"': lambda: KernelClassifier(encoder=7).fit(*FEW),
    "'boat' has no training text": lambda: cnn().fit(*FEW, validation=(["a boat"], ["boat"])),
    "2 texts and 1 labels": lambda: cnn().fit(*FEW, validation=(FEW[0], ["car"])),
    "cannot start from 0": lambda: cnn().set_params(dropout=(0, 0), learn_dropout=True).fit(*FEW),
    "Only a TextCNN": lambda: explain(PIPELINE, "my car"),
    "one text to explain": lambda: explain(cnn().fit(*FEW), FEW[0]),
    "needs at least 2": lambda: Ensemble(members=1).fit(*FEW),
    "only around a TextCNN": lambda: Ensemble(PIPELINE, 2).fit(*FEW).get_state(),
    "needs validation texts": lambda: TemperatureScaled().fit(*FEW),
    "as novelty one of": lambda: FeatureScored(novelty="luck").fit(*FEW),
    "list of models is empty": lambda: evaluate(TEXTS, LABELS, []),
    "max_trials must": lambda: evaluate(TEXTS, LABELS, "lexical", max_trials=0),
    "seeds is 0": lambda: reproduce(["sample"], "never made", seeds=0),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_the_error_names_the_cause(cause):
    with pytest.raises(InputError, match=cause):
        MISTAKES[cause]()


@pytest.fixture(scope="module")
def router():
    return NoveltyClassifier("lexical").fit(TEXTS, LABELS)


def test_a_router_refuses_what_it_cannot_give(router, tmp_path):
    with pytest.raises(InputError, match="between 1 and 160"):
        router.assess("my car", evidence=161)
    with pytest.raises(InputError, match="without its training texts"):
        load(router.save(tmp_path)).save(tmp_path, keep_texts=True)
    with pytest.raises(InputError, match="strings or numbers"):
        load(tmp_path).set_params(novel_label=datetime.date.min).save(tmp_path)
    assert load(tmp_path).novel_label == "<novel>"


@pytest.mark.parametrize("name", ["kernel.Later", "later.Model"])
def test_a_model_of_a_later_kind_asks_for_an_upgrade(router, tmp_path, name):
    file = router.save(tmp_path) / "textnovelty.json"
    manifest = json.loads(file.read_text())
    manifest["settings"]["class"] = name
    file.write_text(_sealed(manifest))
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path)


def test_a_report_is_not_a_model(tmp_path):
    evaluate(TEXTS, LABELS, "lexical", hold_out=LABELS[0]).save(tmp_path)
    with pytest.raises(InputError, match="names no model"):
        load(tmp_path)


def test_an_ensemble_is_loaded_onto_the_device_named(tmp_path):
    NoveltyClassifier(Ensemble(cnn(), 2), 0.1).fit(TEXTS, LABELS).save(tmp_path)
    assert [member.device for member in load(tmp_path, "cpu").model_.members_] == ["cpu"] * 2
    with pytest.raises(InputError, match="no device 'abacus'"):
        load(tmp_path, "abacus")


def test_limits_hold_for_pipes_and_folders_too(tmp_path, monkeypatch):
    def pipe(text):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))

    pipe('{"text": "my car"}\n' * 1000 + '{"text": "my roof", "note": "late"}\n')
    with pytest.raises(InputError, match="'note' comes late"):
        read_texts("-", label=False)
    (tmp_path / "car").mkdir()
    (tmp_path / "car/long.txt").write_text("a" * 4_000_001)
    with pytest.raises(InputError, match=r"long\.txt is past the limit"):
        read_texts(tmp_path)
    monkeypatch.setattr(reading, "MAX_FILE", 50)
    pipe("my car\n" * 10)
    with pytest.raises(InputError, match="Use a sample"):
        read_texts("-", label=False)


def test_a_read_only_folder_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # an administrator may write anywhere
    with pytest.raises(InputError, match="read-only"):
        check_folder(tmp_path / "model")


def test_copies_of_training_texts_are_not_tested_in_another_domain():
    plan = plan_other_domain((TEXTS[:100], LABELS[:100]), (TEXTS[97:], LABELS[97:]))
    assert all(trial.test.min() >= 103 for trial in plan.trials)
    assert any(line.startswith("3 of those repeat a training text") for line in plan.method)


def test_a_matrix_that_is_no_kernel_is_not_solved():
    with pytest.raises(np.linalg.LinAlgError):
        regression.inverse_root(np.array([[1.0, 2], [2, 1]]), 0.1)


def test_a_clean_text_is_not_copied():
    text = "Schäden am Dach " * 100
    assert as_texts([text])[0] is text


def failed_load():
    error = InputError("The encoder could not be loaded.")
    error.__cause__ = MemoryError()
    return error


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes."),
        RuntimeError("CUDA out of memory."),
        failed_load(),
    ],
    ids=repr,
)
def test_a_lack_of_memory_ends_in_one_line(error, monkeypatch, capsys, tmp_path):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(commands, "read_examples", fail)
    assert cli.main(["train", "mail.csv", "--out", str(tmp_path)]) == 1
    assert (
        capsys.readouterr().err == "Error: Out of memory. Use fewer texts, or a larger machine.\n"
    )


def test_a_fault_of_ours_keeps_its_traceback(monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "read_examples", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli.main(["train", "mail.csv", "--out", str(tmp_path)])
