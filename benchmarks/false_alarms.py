"""Promised against measured false alarms: python benchmarks/false_alarms.py

Needs the corpora under TEXTNOVELTY_DATA, with `complaints/complaints_sample.csv` from the US CFPB's
consumer complaint database. Writes nbs/results/false_alarms.csv, which the page on calibration
shows.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

from textnovelty import NoveltyClassifier, load_corpus, read_texts
from textnovelty.protocol import run_trials
from textnovelty.splits import cross_validation, fold_numbers, fold_splits
from textnovelty.text.examples import Examples, clean_examples
from textnovelty.text.related import duplicates, first_rows

RATE, SHUFFLES = 0.05, range(10)


def corpora() -> Iterator[tuple[str, Examples]]:
    file = Path(os.environ["TEXTNOVELTY_DATA"], "complaints", "complaints_sample.csv")
    columns = read_texts(file, text="Consumer complaint narrative", label="Product")
    yield "complaints", clean_examples(*columns, warn=False)
    for name, part in [("banking77", "test"), ("hint3/sofmattress", "train")]:
        rows = load_corpus(name).query(f"split == '{part}'")
        yield f"{name} ({part} file)", clean_examples(rows.text, rows.label, warn=False)


def measure(examples: Examples) -> pd.DataFrame:
    "Five-fold cross-validation under ten shuffles. Each distinct text is tested once in each."
    texts, labels = examples.texts, examples.labels
    same = duplicates(texts)  # near duplicates may straddle a split, as fresh traffic's do
    parts = [x for seed in SHUFFLES for x in fold_splits(fold_numbers(same, labels, seed=seed))]
    firsts = first_rows(same)
    trials = []
    for trial in cross_validation(labels, parts):
        test = np.intersect1d(trial.test, firsts)
        trials.append(replace(trial, test=test, novel=np.zeros(len(test), bool)))
    default = NoveltyClassifier(false_alarm_rate=RATE).prepared(texts)
    models = {
        "default": default,
        "default, strict": clone(default).set_params(strict=True),
        "lexical": NoveltyClassifier("lexical", RATE),
    }
    scores = run_trials(models, texts, labels, trials)
    words = np.array([len(text.split()) for text in texts])
    sizes = scores.label.map(pd.Series(labels).value_counts())
    scores = scores.assign(
        flagged=scores.p_value <= RATE,
        short=words[scores.document] <= np.quantile(words[firsts], 0.1),
        small=(sizes <= pd.Series(labels).value_counts().median()) & (sizes < sizes.max()),
    )
    rows = [
        {
            "texts": len(texts),
            "model": name,
            "splits": len(trials),
            "false_alarms": own.flagged.mean(),
            "spread": own.groupby("run").flagged.mean().std(),
            "splits_over": (own.groupby("run").flagged.mean() > RATE).mean(),
            "shortest_tenth": own.flagged[own.short].mean(),
            "smaller_classes": own.flagged[own.small].mean(),
        }
        for name, own in scores.groupby("setup")
    ]
    return pd.DataFrame(rows)


if __name__ == "__main__":
    table = pd.concat({name: measure(examples) for name, examples in corpora()}, names=["corpus"])
    table = table.droplevel(1).round(4)
    table.to_csv(Path(__file__).parents[1] / "nbs/results/false_alarms.csv")
    print(table.to_string())
