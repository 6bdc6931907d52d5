"""Threads change no answer and leave nothing behind, and loops compile without a cache."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import cycle
from unittest import mock

import numpy as np
import pytest
import torch
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from textnovelty import InputError
from textnovelty.core import hardware
from textnovelty.core.hardware import blocks, in_threads
from textnovelty.corpora import load_sample
from textnovelty.gp.covariance import kernel
from textnovelty.kernel import KernelClassifier
from textnovelty.training.optimiser import RowAdamW


@pytest.fixture(scope="module")
def model():
    return KernelClassifier(encoder=None).fit(*load_sample())


def blas_threads():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


def test_scores_are_the_same_on_any_number_of_threads_and_from_several_callers(model, request):
    texts = [text + " please" for text in load_sample()[0]]
    with threadpool_limits(1):
        expected = model.novelty_score(texts)
    limits = threadpool_limits(
        2
    )  # not in a `with`, which would keep other threads from setting any
    request.addfinalizer(limits.restore_original_limits)
    with ThreadPoolExecutor(3) as server:
        for scores in server.map(model.novelty_score, [texts] * 4):
            np.testing.assert_allclose(scores, expected, atol=1e-9)
    assert blas_threads() == {2}


def test_threads_are_limited_where_no_blas_can_be_asked(monkeypatch):
    monkeypatch.setattr(hardware, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert set(in_threads(lambda _: threading.get_ident(), blocks(5000))) == {threading.get_ident()}


def test_the_mirrored_kernel_is_the_one_computed_in_full(model):
    points = model.detector_.points
    with threadpool_limits(2):
        mirrored, full = kernel(points, points, (0, 1)), kernel(points, points[:], (0, 1))
    assert len(blocks(len(points))) > 2
    np.fill_diagonal(full, 1)  # a text is wholly like itself, though its sketch is not saved whole
    np.testing.assert_allclose(mirrored, full, atol=1e-6)


def test_an_error_in_a_block_reaches_the_caller_and_frees_the_cores():
    with threadpool_limits(2):
        before = threading.active_count()
        with pytest.raises(ZeroDivisionError):
            in_threads(lambda block: 1 / block.start, blocks(1000))
        assert (blas_threads(), threading.active_count()) == ({2}, before)
        assert in_threads(lambda block: blas_threads(), blocks(300)) == [{1}, {1}]


def test_loops_compile_where_no_cache_can_be_written():
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "from textnovelty.text import ngrams as n; print(n.words('My car'), n._respace.stats[0])"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | nowhere, text=True
    )
    assert said.strip() == "['my', 'car'] None"


def test_training_leaves_torch_with_the_threads_it_was_given():
    code = """import torch, textnovelty
torch.set_num_threads(1)
textnovelty.TextCNNClassifier("B", max_steps=2).fit(["my car", "my roof"], ["car", "home"])
print(torch.get_num_threads())"""
    two = os.environ | {"NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=two, text=True).strip() == "1"


FORKING = """
import multiprocessing, sys, numpy, torch, textnovelty
from textnovelty.network import conv_pool_numba
from textnovelty.core import hardware
from textnovelty.corpora import load_sample
texts, labels = (column[:60] for column in load_sample())
network = textnovelty.TextCNNClassifier("DMU", max_steps=2)
def saved(model, name):
    fitted = textnovelty.NoveltyClassifier(model).fit(texts, labels)
    return textnovelty.load(fitted.save(f"{sys.argv[1]}/{name}"))
routers = [saved("default", "a"), saved(network, "b")]
def work():
    return [router.novelty_score(texts[:9] + [" ".join(texts)]) for router in routers]
def free():
    return not hardware._SPREADING.locked()
expected = work()
with hardware._SPREADING, conv_pool_numba._ONE_AT_A_TIME:  # as if other threads were scoring
    pool = multiprocessing.get_context("fork").Pool(1)
with pool:
    numpy.testing.assert_allclose(pool.apply_async(work).get(300), expected, rtol=0.02, atol=0.05)
    assert pool.apply(free)
print(torch.get_num_threads())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_a_forked_child_answers_as_its_parent_did_on_two_threads(tmp_path):
    two = os.environ | {f"{library}_NUM_THREADS": "2" for library in ("OMP", "MKL", "NUMBA")}
    said = subprocess.check_output([sys.executable, "-c", FORKING, tmp_path], env=two, text=True)
    assert said.strip() == "2"


def test_a_gpu_that_allocates_but_cannot_compute_is_passed_over(monkeypatch):
    def ones(size, device):  # on the meta device, too, only asking for a result fails
        return torch.empty(size, device="meta" if device == "cuda" else device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.warns(UserWarning, match="GPU cannot be used"):
        assert hardware.pick_device("auto") == "cpu"
    for device in ("cuda", "meta"):
        with pytest.raises(InputError, match=f"no device '{device}' that works"):
            hardware.pick_device(device)


def test_a_long_training_never_shares_its_stream_with_later_ones(monkeypatch):
    pool, used, gpu = cycle(range(32)), [], torch.device("cuda", 0)
    monkeypatch.setattr(hardware, "_FREE_STREAMS", {})
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: next(pool))
    monkeypatch.setattr(torch.cuda, "stream", lambda stream: nullcontext(used.append(stream)))
    monkeypatch.setattr(torch.cuda, "current_stream", mock.Mock())
    with hardware.own_stream(gpu):
        for _ in range(100):
            with hardware.own_stream(gpu):
                pass
    assert len(used) == 101 and used.count(used[0]) == 1


def test_the_optimiser_keeps_no_float64_off_the_cpu():
    weights = [torch.ones(4, 3, device="meta"), torch.ones(3, device="meta")]
    optimiser = RowAdamW(weights, decay=0.1)
    optimiser.step(weights, torch.ones(4, dtype=torch.bool, device="meta"))
    assert {x.dtype for x in vars(optimiser).values() if torch.is_tensor(x)} == {torch.float32}
