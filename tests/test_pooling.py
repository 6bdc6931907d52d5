"""Every version of the kernels against nn.Conv1d, and against plain dropout in distribution."""

import os
import subprocess
import sys

import pytest
import torch
from scipy.stats import chisquare, ks_2samp
from torch import nn
from torch.nn import functional

from textnovelty.network import conv_pool, conv_pool_numba
from textnovelty.network.conv_pool import WIDTHS, Batch, Dropout
from textnovelty.network.pooling import choose_kernels, pool

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
BACKENDS = [
    pytest.param(("auto", "cpu"), id="numba"),
    pytest.param(("portable", "cpu"), id="portable"),
    pytest.param(("portable", "cuda"), id="portable-cuda", marks=pytest.mark.gpu),
    pytest.param(("triton", "cuda"), id="triton-cuda", marks=pytest.mark.gpu),
]


@pytest.fixture(params=[pytest.param(("triton", "cpu"), id="triton")] if INTERPRETED else BACKENDS)
def backend(request):
    name, device = request.param
    return choose_kernels(name, torch.device(device), 16), torch.device(device)


def problem(lengths, maps=20, dimensions=24, vocabulary=40, seed=0):
    torch.manual_seed(seed)
    embedding = torch.randn(vocabulary, dimensions, requires_grad=True)
    convolutions = nn.ModuleList(nn.Conv1d(dimensions, maps, width) for width in WIDTHS)
    weight = torch.cat([conv.weight.permute(2, 0, 1).flatten(0, 1) for conv in convolutions])
    bias = torch.cat([conv.bias for conv in convolutions])
    tokens = torch.randint(vocabulary, (sum(lengths),), dtype=torch.int32)
    keys = torch.randint(2**32, (len(lengths),))
    batch = Batch(tokens, torch.tensor([0, *lengths]).cumsum(0), keys)
    return embedding, convolutions, weight, bias, batch


def plain_responses(embedding, convolutions, tokens):
    return [conv(embedding[tokens].T).relu() for conv in convolutions]


@pytest.mark.parametrize("dropout", [Dropout(), Dropout(0.5, 0.5), Dropout(0.2, 0)], ids=str)
def test_values_and_gradients_match_conv1d(backend, dropout):
    (kernels, device), lengths = backend, [5, 6, 70, 33]
    sizes = {} if INTERPRETED else {"maps": 100, "dimensions": 330}
    embedding, convolutions, weight, bias, batch = problem(lengths, **sizes)
    expected = []
    for tokens, key in zip(batch.tokens.split(lengths), batch.keys, strict=True):
        drawn = conv_pool.draws(key, torch.arange(-1, len(tokens)), len(bias)) / 2**32
        masks = (drawn[1:] >= dropout.before).T.chunk(3)
        responses = plain_responses(embedding, convolutions, tokens)
        best = [(r * m[:, : r.shape[1]]).amax(1) for r, m in zip(responses, masks, strict=True)]
        kept = torch.cat(best) * (drawn[0] >= dropout.after)
        expected.append(kept / (1 - dropout.before) / (1 - dropout.after))
    expected = torch.stack(expected)
    inputs = [x.to(device) for x in (embedding, weight, bias, batch)]
    ours = pool(*inputs, dropout, kernels).cpu()
    torch.testing.assert_close(ours, expected, atol=2e-5, rtol=1e-5)
    upstream, leaves = torch.randn_like(ours), [embedding, *convolutions.parameters()]
    gradients = [torch.autograd.grad(features, leaves, upstream) for features in (ours, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_the_first_of_equal_windows_wins(backend):
    kernels, device = backend
    embedding, _, weight, bias, batch = problem([80])
    batch = batch._replace(tokens=torch.ones_like(batch.tokens)).to(device)
    table = (embedding @ weight.T).detach().to(device)
    assert not kernels.search(table, bias.detach().to(device), batch, Dropout())[1].any()


@pytest.mark.parametrize("length", [5, 30])
@pytest.mark.parametrize("dropout", [Dropout(0.5, 0.5), Dropout(0.85, 0.1)], ids=str)
@torch.no_grad()
def test_mc_samples_are_distributed_as_plain_dropout(length, dropout):
    passes = 3000
    embedding, convolutions, weight, bias, batch = problem([length], vocabulary=4)  # many ties
    responses = plain_responses(embedding, convolutions, batch.tokens)
    pooled = [
        functional.dropout(r.expand(passes, -1, -1), dropout.before).amax(2) for r in responses
    ]
    plain = functional.dropout(torch.cat(pooled, dim=1), dropout.after)
    table = embedding @ weight.T
    copies = Batch(
        batch.tokens.repeat(passes), torch.arange(passes + 1) * length, torch.arange(passes)
    )
    for ours in (
        conv_pool_numba.sample(table, bias, batch, dropout, passes)[0],
        conv_pool_numba.search(table, bias, copies, dropout)[0],
    ):
        same = ks_2samp(ours.round(decimals=2), plain.round(decimals=2), method="asymp")
        assert same.pvalue.min() > 1e-4
        varying = ours[:, ours.std(0) > 0]
        assert (varying.T.corrcoef() - torch.eye(varying.shape[1])).abs().max() < 0.1
        assert torch.stack([varying[1:], varying[:-1]]).sub(varying.mean(0)).prod(
            0
        ).mean().abs() < (0.02 * varying.var(0).mean())


@pytest.mark.parametrize("dropout", [Dropout(0.5, 0.5), Dropout(0.9, 0), Dropout(0, 0.3)], ids=str)
@torch.no_grad()
def test_compiled_ranks_are_exact_past_those_kept(dropout):
    embedding, _, weight, bias, batch = problem([5, 9, 12, 400], maps=37)
    arguments = embedding @ weight.T, bias + 2, batch, dropout, 64
    torch.testing.assert_close(conv_pool_numba.sample(*arguments), conv_pool.sample(*arguments))


def test_draws_are_uniform():
    drawn = conv_pool.draws(torch.arange(50)[:, None], torch.arange(40), 300)
    assert chisquare(torch.bincount(drawn.flatten() >> 22)).pvalue > 1e-3


def test_threads_do_not_change_a_result():
    embedding, _, weight, bias, batch = problem([5, 50, 7, 90])
    results, before = [], torch.get_num_threads()
    table = (embedding @ weight.T).detach()
    for threads in (1, 2):
        torch.set_num_threads(threads)
        features, winners = conv_pool_numba.search(table, bias, batch, Dropout(0.5, 0.5))
        results.append(
            [features, *conv_pool_numba.spread(features, winners, batch, embedding, weight)]
        )
    torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_triton_kernels_in_the_interpreter():
    pytest.importorskip("triton", reason="Triton is built for Linux only")
    chosen = "match_conv1d or first_of_equal"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        __file__,
        "-k",
        chosen,
        "-p",
        "no:cacheprovider",
    ]
    run = subprocess.run(
        command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
    assert "4 passed" in run.stdout


@pytest.mark.parametrize("kernel", ["_search", "_spread"])
def test_triton_kernels_compile_for_an_h100(kernel, tmp_path, monkeypatch):
    """The interpreter forgives what the compiler does not, and compiling needs no GPU."""
    triton = pytest.importorskip("triton", reason="Triton is built for Linux only")
    from triton.backends.compiler import GPUTarget

    from textnovelty.network import conv_pool_triton

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    function = getattr(conv_pool_triton, kernel)
    fixed = {"before": 2**31, "after": 2**31, "scale": 4.0, "maps": 100, "block": 64}
    fixed = {
        k: x for k, x in (fixed | {"documents": 32, "size": 300}).items() if k in function.arg_names
    }
    kinds = dict.fromkeys(["offsets", "keys", "salts"], "*i64") | dict.fromkeys(
        ["tokens", "winners"], "*i32"
    )
    signature = {
        k: "constexpr" if k in fixed else kinds.get(k, "*fp32") for k in function.arg_names
    }
    source = triton.compiler.ASTSource(function, signature, fixed)
    assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]


def test_mixed_precision_gives_the_float32_gradient_of_the_rounded_factors():
    torch.manual_seed(0)
    rows, weight = torch.randn(64, 40).bfloat16(), torch.randn(12 * 16, 40).bfloat16()
    batch = Batch(
        torch.randint(64, (30,), dtype=torch.int32), torch.tensor([0, 9, 30]), torch.arange(2)
    )
    gradient, winners = torch.randn(2, 48), torch.randint(5, (2, 48), dtype=torch.int32)
    ours = conv_pool_numba.spread(gradient, winners, batch, rows, weight)
    portable = conv_pool.spread(gradient, winners, batch, rows.float(), weight.float())
    torch.testing.assert_close(ours, portable)
