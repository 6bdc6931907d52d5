"""Compare the methods around the TextCNN, for the methods page: python benchmarks/methods.py

About 20 minutes of one core for each seed. It resumes from the runs kept in --store.
"""

import argparse
from pathlib import Path

import pandas as pd

from textnovelty import TextCNNClassifier, load_corpus
from textnovelty.ensembles import Ensemble, TemperatureScaled
from textnovelty.feature_scores import SCORES, FeatureScored
from textnovelty.metrics import classification_metrics, detection_metrics
from textnovelty.protocol import run_trials
from textnovelty.splits import hide_classes

RESULTS = Path(__file__).parents[1] / "nbs/results/methods.csv"
TASKS = {"clinc": ("clinc150", []), "acq": ("reuters", ["acq"])}
METHODS = {
    "paper's network": {"B": FeatureScored()},
    "ensemble of five": {"B": Ensemble()},
    "temperature scaling": {"B": TemperatureScaled()},
    "dropout after pooling only": {("B", "MU"): TextCNNClassifier("B", dropout=(0, 0.5))},
    "dropout before pooling only": {("B", "MU"): TextCNNClassifier("B", dropout=(0.5, 0))},
    "concrete dropout": {("B", "MU"): TextCNNClassifier("B", learn_dropout=True)},
    "ensemble, concrete dropout": {"B": Ensemble(TextCNNClassifier("B", learn_dropout=True))},
}


def summaries(scores: pd.DataFrame):
    for setup, rows in scores.groupby("setup", sort=False):
        known = classification_metrics(rows)
        common = {"setup": setup} | {
            k: known[k] for k in ("accuracy", "ece", "nll", "softmax_score")
        }
        for score in ("entropy", "mutual_information", *SCORES):
            if score in rows and rows[score].notna().all():
                yield common | {"score": score} | detection_metrics(rows["novel"], rows[score])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--store", default="out/methods")
    options, results = parser.parse_args(), []
    for seed in range(options.seeds):
        for task, (name, hidden) in TASKS.items():
            corpus = load_corpus(name)
            trials = [hide_classes(corpus["label"], corpus["split"], hidden, corpus["novel"])]
            for method, models in METHODS.items():
                scores = run_trials(
                    models, corpus["text"], corpus["label"], trials, [seed], options.store
                )
                keys = {"task": task, "method": method, "seed": seed}
                results += [keys | row for row in summaries(scores)]
        pd.DataFrame(results).to_csv(RESULTS, index=False, float_format="%.5g")
