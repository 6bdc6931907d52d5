"""Training sets and batches of traffic with one class hidden, for benchmarks/traffic.py."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from leaderboard import stored_vectors
from repeats import corpus
from sklearn.base import clone

from textnovelty import NoveltyClassifier, load_corpus

CORPORA = ["complaints", "banking77", "clinc150", "open_intent/stackoverflow", "reuters"]
POOL, TRAIN, KNOWN, SMALLEST = 4500, 2500, 1000, 45


class Task(NamedTuple):
    "A router trained without one class, fresh known rows, and that class's rows."

    hidden: str
    router: NoveltyClassifier
    known: pd.DataFrame
    new: pd.DataFrame


@cache
def pool(name: str) -> tuple[pd.DataFrame, NoveltyClassifier]:
    "A corpus without duplicates, and a router that has read it. Of Reuters, a random part."
    rows = corpus(name).drop_duplicates("text")
    rows = rows.sample(POOL, random_state=0) if name == "reuters" else rows
    with stored_vectors("default"):
        return rows, NoveltyClassifier().prepared(rows.text)


def tasks(name: str, seed: int, classes: int) -> Iterator[Task]:
    "A few random classes hidden in turn, each with a random split of the other rows."
    rows, ready = pool(name)
    sizes = rows.label.value_counts().sort_index()
    large = sizes.index[sizes >= SMALLEST]
    for turn, hidden in enumerate(np.random.default_rng(seed).permutation(large)[:classes]):
        rows = rows.sample(frac=1, random_state=10 * seed + turn)
        rest = rows[rows.label != hidden]
        cut = min(TRAIN, int(0.6 * len(rest)))
        router = clone(ready).set_params(random_state=seed).fit(rest.text[:cut], rest.label[:cut])
        yield Task(hidden, router, rest[cut : cut + 3 * KNOWN], rows[rows.label == hidden])


def batches(task: Task, seed: int) -> dict[str, pd.DataFrame]:
    "Batches by name. Each has `new`, which marks the texts of the hidden class."
    known, rng = task.known[:KNOWN], np.random.default_rng(seed)
    classes = task.known.label.unique()
    odds = task.known.label.map(dict(zip(classes, rng.choice([0.2, 1], len(classes)), strict=True)))
    shifted = task.known[rng.random(len(odds)) < odds][:KNOWN]
    tenth = min(len(task.new), len(known) // 9)
    parts = {
        "a tenth": (known[: 9 * tenth], tenth),
        "30 texts": (known, 30),
        "15 texts": (known, 15),
        "nothing new": (known, 0),
        "nothing new, shares changed": (shifted, 0),
    }
    return {
        name: pd.concat([rows.assign(new=False), task.new[:count].assign(new=True)])
        for name, (rows, count) in parts.items()
    }


def drifted() -> Iterator[tuple[str, NoveltyClassifier, pd.DataFrame]]:
    "Routers with traffic that reads differently: live chats, and later news."
    for name in ("hint3/curekart", "hint3/powerplay11", "hint3/sofmattress", "reuters"):
        rows = load_corpus(name)
        train, test = rows[rows.split != "test"], rows[rows.split == "test"]
        if name == "reuters":  # its test part is later than its training part
            train = pool(name)[0].query("label != 'crude'")[:TRAIN]
            test = test.sample(KNOWN, random_state=0)
            test = test.assign(novel=test.label == "crude")
        with stored_vectors("default"):
            router = NoveltyClassifier().prepared([*train.text, *test.text])
        yield name, router.fit(train.text, train.label), test.assign(new=test.novel)
