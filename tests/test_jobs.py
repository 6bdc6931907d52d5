"""Runs on several processes and on a Dask cluster give the serial table, even if a worker dies."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from textnovelty.core.errors import InputError
from textnovelty.corpora import load_sample
from textnovelty.protocol import run_trials
from textnovelty.runs.jobs import run_jobs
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
    assert len(list(tmp_path.iterdir())) == 7  # six runs, and the one that was killed


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline, path
        time.sleep(0.01)


def bystander(folder):
    (folder / "under way").mkdir()  # which fails if this job is started again
    wait_for(folder / "second try")


def victim(folder):
    wait_for(folder / "under way")
    if not (folder / "died").exists():
        (folder / "died").touch()
        os._exit(1)
    (folder / "second try").touch()


def test_a_run_under_way_outlives_the_death_of_the_worker_beside_it(tmp_path):
    tasks = {job.__name__: partial(job, tmp_path) for job in (bystander, victim)}
    assert dict(run_jobs(tasks, jobs=2)) == {"bystander": None, "victim": None}


INTERRUPTED = """
import sys, time
from textnovelty.core.errors import progress
from textnovelty.runs.jobs import run_jobs

def work():
    for _ in progress(range(1)):
        print("busy", flush=True)
        time.sleep(600)

try:
    list(run_jobs({0: work, 1: work, 2: work}, jobs=2))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_ctrl_c_stops_the_workers_and_says_nothing():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED], start_new_session=True, **pipes
    ) as job:
        assert job.stdout.read(10).count("busy") == 2
        os.killpg(job.pid, signal.SIGINT)
        assert job.communicate(timeout=60) == ("", "")  # the pipes close when the last worker ends
    assert job.returncode == 130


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


class Stranger:
    def __reduce__(self):
        return import_module, ("a_module_that_workers_lack",)


def test_a_job_that_cannot_be_unpickled_is_not_blamed_on_memory():
    with pytest.raises(BrokenExecutor, match="un-serialize"):
        list(run_jobs({0: partial(id, Stranger()), 1: int}, jobs=2))


def test_a_cluster_loses_a_worker_and_only_its_run(tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        scores = study(str(tmp_path), cluster=cluster.scheduler_address)
    pd.testing.assert_frame_equal(scores, study())
    # Six runs and the killed one; Dask may also repeat the two results that worker could hold.
    assert 7 <= len(list(tmp_path.iterdir())) <= 9


def test_a_job_that_fails_on_a_cluster_or_kills_its_workers_is_reported():
    distributed, dask = pytest.importorskip("distributed"), pytest.importorskip("dask")
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster,
    ):
        squares = {number: partial(pow, number, 2) for number in range(20)}
        assert dict(run_jobs(squares, cluster=cluster.scheduler_address)) == dict(run_jobs(squares))
        with pytest.raises(ZeroDivisionError):
            list(run_jobs({0: partial(divmod, 1, 0)}, cluster=cluster.scheduler_address))
        with pytest.raises(InputError, match="cluster's workers keep dying"):
            list(run_jobs({0: partial(os._exit, 1)}, cluster=cluster.scheduler_address))


def test_a_malformed_cluster_address_is_a_users_mistake():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="No Dask scheduler"):
        study(cluster="nonsense://127.0.0.1")
