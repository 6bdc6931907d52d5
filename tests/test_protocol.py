"""Trials, the table of scores, and the store of finished runs."""

import importlib
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from made_up import made_up_text
from sklearn.base import BaseEstimator

from textnovelty.core.errors import InputError
from textnovelty.protocol import run_trials
from textnovelty.runs import keys
from textnovelty.splits import class_groups, fold_numbers, hide_classes
from textnovelty.text.related import Related, duplicates

TEXTS = [f"text {number}" for number in range(12)]
LABELS = [10, 2, 7, 10, 2, 7, 10, 2, 7, 10, 7, 99]
SPLIT = ["train"] * 6 + ["validation"] * 3 + ["test"] * 3
TRIAL = hide_classes(LABELS, SPLIT, hidden=[7])


class Spy(BaseEstimator):
    "Records its fits, and is surer of its first class in the setup 'sure'."

    fits: ClassVar[list] = []

    def __init__(self, setup="sure", random_state=None):
        self.setup, self.random_state = setup, random_state

    def fit(self, texts, labels, validation=None, classes=None):
        if self.random_state == 13:
            raise KeyboardInterrupt
        self.fits.append((list(labels), validation, classes, self.random_state))
        self.classes_ = np.array(classes)
        return self

    def predict_proba(self, texts):
        row = [0.8, 0.1, 0.1] if self.setup == "sure" else [0.25, 0.5, 0.25]
        return np.tile(row, (len(texts), 1))

    def uncertainty(self, texts):
        return pd.DataFrame({"length": [len(text) for text in texts]})


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


def test_one_fit_is_read_as_several_setups(fits):
    scores = run_trials({("sure", "unsure"): Spy()}, TEXTS, LABELS, [TRIAL], seeds=[5])
    assert fits == [([10, 2, 10, 2], (["text 6", "text 7"], [10, 2]), [2, 10, 99], 5)]
    assert scores.setup.tolist() == ["sure"] * 3 + ["unsure"] * 3
    assert scores.document.tolist() == [9, 10, 11] * 2
    assert scores.predicted.tolist() == [2] * 3 + [10] * 3
    assert scores.novel.tolist() == [False, True, False] * 2
    assert scores.length.tolist() == [6, 7, 7] * 2
    unsure = scores[scores.setup == "unsure"]
    np.testing.assert_allclose(unsure.entropy, 1.5)
    np.testing.assert_allclose(unsure.nll, [np.log(2), np.nan, np.log(4)])
    np.testing.assert_allclose(unsure.brier, [0.375, np.nan, 0.875])


def test_an_interrupted_study_resumes(fits, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_trials({"spy": Spy()}, TEXTS, LABELS, [TRIAL], seeds=[0, 1, 13], store=tmp_path)
    resumed = run_trials({"spy": Spy()}, TEXTS, LABELS, [TRIAL], seeds=[0, 1, 2], store=tmp_path)
    assert [fit[-1] for fit in fits] == [0, 1, 2]
    fresh = run_trials({"spy": Spy()}, TEXTS, LABELS, [TRIAL], seeds=[0, 1, 2])
    pd.testing.assert_frame_equal(resumed, fresh)


@pytest.mark.parametrize(
    "change",
    [
        {"texts": ["another", *TEXTS[1:]]},
        {"labels": [2, *LABELS[1:]]},
        {"trials": [hide_classes(LABELS, SPLIT, hidden=[2])]},
        {"models": {"spy": Spy("unsure")}},
        {"seeds": [1]},
    ],
)
def test_a_stale_run_is_never_reused(change, fits, tmp_path):
    study = {"models": {"spy": Spy()}, "texts": TEXTS, "labels": LABELS, "trials": [TRIAL]}
    run_trials(**study, store=tmp_path)
    run_trials(**study | change, store=tmp_path)
    assert len(fits) == 2


def test_the_key_follows_the_code_of_a_users_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for body in ["return text", "return text", "return text.lower()"]:
        (tmp_path / "users_own.py").write_text(f"def tidy(text):\n    {body}\n")
        module = importlib.reload(importlib.import_module("users_own"))
        found.append(keys.fingerprint(Spy(setup=module.tidy)))
    assert found[0] == found[1] != found[2]


def test_an_edit_in_a_subpackage_makes_stored_runs_stale(fits, tmp_path, monkeypatch):
    module = tmp_path / "package/deep/deeper/module.py"
    module.parent.mkdir(parents=True)
    monkeypatch.setattr(keys.resources, "files", lambda package: tmp_path / "package")
    for source, runs in [("x = 1", 1), ("x = 1  # only a comment", 1), ("x = 2", 2)]:
        module.write_text(source)
        run_trials({"spy": Spy()}, TEXTS, LABELS, [TRIAL], store=tmp_path / "store")
        assert len(fits) == runs


@pytest.mark.parametrize("seed", range(20))
def test_folds_and_groups_on_random_corpora(seed):
    rng = np.random.default_rng(seed)
    labels = rng.zipf(1.5, 300).clip(max=rng.integers(3, 40)).tolist()
    texts = [made_up_text(100 * label + rng.integers(60)) for label in labels]
    folds = pd.Series(fold_numbers(Related.of(texts).groups, labels, seed=seed))
    assert folds.groupby(duplicates(texts)).nunique().max() == 1
    groups = class_groups(labels, max_trials=int(rng.integers(1, 9)), seed=seed)
    assert sorted(label for group in groups for label in group) == sorted(set(labels))
    assert all(len(set(labels)) - len(group) >= 2 for group in groups)


def test_trials_need_names_of_their_own():
    with pytest.raises(InputError, match="name of its own"):
        run_trials({"spy": Spy()}, TEXTS, LABELS, [TRIAL, TRIAL])
