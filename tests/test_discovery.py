"""Themes, on vectors whose true groups are known."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from made_up import made_up_text
from sklearn.metrics import adjusted_rand_score

from textnovelty.decisions.themes import find_themes


def pile(sizes, one_offs, shared=0.0, seed=0):
    """Texts and vectors around a centre for each size, then one-offs (truth 0)."""
    rng = np.random.default_rng(seed)
    truth = np.repeat([*range(1, len(sizes) + 1), 0], [*sizes, one_offs])
    centres = rng.normal(size=(len(sizes) + 1, 128))
    vectors = rng.normal(size=(len(truth), 128)) + centres[truth] * (truth > 0)[:, None]
    texts = [f"please help topic{t or n + 99} {made_up_text(n)}" for n, t in enumerate(truth)]
    return texts, vectors + shared * centres[0], truth


@pytest.mark.parametrize(
    ("sizes", "one_offs", "shared"),
    [
        ([20, 12, 8], 10, 0),
        ([20, 12, 8], 0, 2),  # an encoder whose cosines are all high
        ([300, 10], 20, 0),  # one class floods the pile
        ([20_000, 15_000, 8000, 2000, 500], 4500, 0),
    ],
)
def test_planted_themes_are_found_in_order_of_size(sizes, one_offs, shared):
    texts, vectors, truth = pile(sizes, one_offs, shared)
    themes = find_themes(texts, vectors, background_texts=["please help me"] * 100)
    found = themes.texts.theme.sort_index().to_numpy()
    assert adjusted_rand_score(truth, found) > 0.8
    for number in range(1, len(sizes) + 1):
        assert (found[truth == number] == number).mean() > 0.9
        assert f"topic{number}" in themes.summary.keywords[number - 1].split(",")[0]
    assert (found[truth == 0] == 0).sum() >= 0.6 * one_offs
    assert themes.summary["size"].tolist() == np.bincount(found)[1:].tolist()


def test_memory_grows_no_faster_than_the_pile():
    peaks = []
    for size in (1000, 4000):
        texts, vectors, _ = pile([size] * 3, 0)
        tracemalloc.start()
        find_themes(texts, vectors)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 4 * peaks[0]


@pytest.mark.parametrize("texts", [[], ["one"], ["one", "two"], ["", None, "!!!", " "]])
def test_too_little_gives_no_theme_and_loses_no_row(texts):
    themes = find_themes(texts)
    assert themes.summary.empty and themes.texts.theme.tolist() == [0] * len(texts)
    assert repr(themes).startswith("0 themes") and themes.name({}) == ([], [])


def test_copies_count_in_the_size_but_are_one_example():
    themes = find_themes(["Win a prize now"] * 5 + ["win a PRIZE now!", "Where is my parcel?"])
    assert themes.summary[["size", "examples"]].to_numpy().tolist() == [[6, ["Win a prize now"]]]


def test_the_index_is_kept_and_borderline_texts_are_not_reported():
    texts, vectors, truth = pile([20, 12], 0)
    series = pd.Series(texts, index=[f"id{n % 30}" for n in range(32)])
    borderline = np.arange(32) < 15
    themes = find_themes(series, vectors, borderline=borderline)
    assert sorted(themes.texts.text.items()) == sorted(series[~borderline].items())
    assert set(themes.name({1: "new"})[0]) == set(series[truth == 2])
    assert themes.texts.groupby("theme").typicality.is_monotonic_decreasing.all()


def test_words_alone_work_without_spaces():
    drones = ["无人机保险多少钱", "我的无人机坏了", "无人机可以投保吗", "想给无人机买一份"]
    pets = ["宠物狗生病了", "宠物狗的医疗费", "请问宠物狗打疫苗", "宠物狗走丢"]
    themes = find_themes(drones + pets)
    assert {frozenset(themes.name({n: "x"})[0]) for n in (1, 2)} == {
        frozenset(drones),
        frozenset(pets),
    }
