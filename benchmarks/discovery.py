"""How many hidden BANKING77 classes `discover` finds: python benchmarks/discovery.py

Writes nbs/results/discovery.csv, which the page on discovery shows.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from textnovelty import NoveltyClassifier, load_corpus
from textnovelty.kernel import KernelClassifier

HIDDEN, LARGEST, SEEDS = 5, 8, range(10)


def one_draw(corpus: pd.DataFrame, model: KernelClassifier, seed: int) -> dict[str, int]:
    hidden = np.random.default_rng(seed).choice(np.unique(corpus.label), HIDDEN, replace=False)
    train = corpus[(corpus.split == "train") & ~corpus.label.isin(hidden)]
    test = corpus[corpus.split == "test"]
    themes = NoveltyClassifier(model).fit(train.text, train.label).discover(test.text)
    truth = test.label[themes.texts.index]
    shares = pd.crosstab(themes.texts.theme, truth, normalize="index").loc[1:LARGEST]
    return {
        "seed": seed,
        "flagged": len(truth),
        "of_hidden_classes": truth.isin(hidden).sum(),
        "themes": len(themes.summary),
        "noise": (themes.texts.theme == 0).sum(),
        "found": (shares.reindex(columns=hidden) > 0.5).any().sum(),
    }


if __name__ == "__main__":
    corpus = load_corpus("banking77")
    model = KernelClassifier().prepared(corpus.text)
    table = pd.DataFrame(one_draw(corpus, model, seed) for seed in SEEDS)
    table.to_csv(Path(__file__).parents[1] / "nbs/results/discovery.csv", index=False)
    print(table.to_string(index=False), f"\nFound on average: {table.found.mean():.2f} of {HIDDEN}")
