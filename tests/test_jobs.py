"""Runs on several processes and on a Dask cluster give the serial table, even if a worker dies."""

import os
import signal
import threading
import time
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from textnovelty.corpora import load_sample
from textnovelty.inputs import InputError
from textnovelty.jobs import run_jobs
from textnovelty.protocol import run_trials
from textnovelty.splits import class_groups, leave_classes_out, random_splits


class Fatal(TfidfVectorizer):
    "Notes each fit in `diary`, and kills its own worker process at the third."

    def __init__(self, diary=None):
        super().__init__()
        self.diary = diary

    def fit_transform(self, texts, labels=None):
        for number in range(100 if self.diary else 0):
            try:
                Path(self.diary, str(number)).touch(exist_ok=False)
            except FileExistsError:
                continue
            if number == 2:
                os.kill(os.getpid(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
            break
        return super().fit_transform(texts)


def study(diary=None, **where):
    texts, labels = load_sample()
    trials = leave_classes_out(labels, random_splits(texts, labels), class_groups(labels)[:3])
    model = make_pipeline(Fatal(diary), SGDClassifier("log_loss"))
    return run_trials({"sgd": model}, texts, labels, trials, seeds=[0, 1], **where)


def thread_limits():
    return [os.environ[f"{library}_NUM_THREADS"] for library in ("OMP", "NUMBA", "OPENBLAS")]


def test_a_local_worker_dies_and_the_study_goes_on(tmp_path):
    pd.testing.assert_frame_equal(study(str(tmp_path), jobs=2), study())
    assert len(list(tmp_path.iterdir())) >= 7  # six runs, and the one that was killed


def die_when_told(order):
    while not order.exists():
        time.sleep(0.01)
    if order.read_text():
        order.write_text("")
        os._exit(1)


def test_a_result_already_handed_back_is_not_made_again(tmp_path):
    order, finished = tmp_path / "order", []
    tasks = {"once": (tmp_path / "fails if repeated").mkdir, "dies": partial(die_when_told, order)}
    for key, _ in run_jobs(tasks, jobs=2):
        finished.append(key)
        if key == "once":
            (tmp_path / "draft").write_text("die")
            (tmp_path / "draft").rename(order)
    assert finished == ["once", "dies"] and order.read_text() == ""


def test_threads_run_side_by_side_and_give_the_serial_table():
    meeting = threading.Barrier(2, timeout=30)
    arrivals = dict(run_jobs({"a": meeting.wait, "b": meeting.wait}, jobs=2, threads=True))
    assert sorted(arrivals.values()) == [0, 1]
    pd.testing.assert_frame_equal(study(jobs=3, threads=True), study())


def test_workers_share_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    share = str(max(1, joblib.cpu_count() // 2))
    limits = dict(run_jobs({0: thread_limits, 1: thread_limits}, jobs=2))
    assert limits == {0: [share] * 3, 1: [share] * 3}


def test_workers_that_always_die_are_reported():
    with pytest.raises(InputError, match="keep dying"):
        list(run_jobs({0: partial(os._exit, 1), 1: partial(os._exit, 1)}, jobs=2))


def test_a_cluster_loses_a_worker_and_only_its_run(tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        scores = study(str(tmp_path), cluster=cluster.scheduler_address)
    pd.testing.assert_frame_equal(scores, study())
    # Six runs and the killed one; Dask may also repeat the two results that worker could hold.
    assert 7 <= len(list(tmp_path.iterdir())) <= 9


def test_a_malformed_cluster_address_is_a_users_mistake():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="No Dask scheduler"):
        study(cluster="nonsense://127.0.0.1")
