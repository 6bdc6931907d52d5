"""`discover` beside `assess` and AdaDetect: python benchmarks/traffic.py

Needs the corpora under TEXTNOVELTY_DATA. Writes nbs/results/traffic.csv, a row for each batch, and
resumes from it. The settings of `discover` were chosen on seeds 0, 100 and 101,
and with the drifted batches in view.
"""

import time
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from traffic_tasks import CORPORA, batches, drifted, tasks

from textnovelty import NoveltyClassifier
from textnovelty.decisions.conformal import p_values

RESULTS = Path(__file__).parents[1] / "nbs/results/traffic.csv"
SEEDS, RATE = [1, 2, 3], 0.05
LEARNERS = {
    "forest": lambda: RandomForestClassifier(max_depth=10, random_state=0),
    "logistic": LogisticRegression,
    "svm": SVC,
}


def adadetect(known: np.ndarray, batch: np.ndarray, learner: Any) -> np.ndarray:
    "Flags by Marandon et al.'s procedure, with a fifth of the known vectors as decoys."
    known = np.random.default_rng(0).permutation(known)
    vectors, rest = np.r_[known, batch], len(known) * 4 // 5
    learner.fit(vectors, np.arange(len(vectors)) >= rest)
    if hasattr(learner, "decision_function"):
        scores = learner.decision_function(vectors[rest:])
    else:
        scores = learner.predict_proba(vectors[rest:])[:, 1]
    return p_values(scores[-len(batch) :], np.sort(scores[: -len(batch)])) <= RATE


def measure(router: NoveltyClassifier, batch: pd.DataFrame, peers: bool) -> dict[str, Any]:
    start, new = time.process_time(), batch.new.to_numpy()
    found = router.discover(batch.text)
    first = (found.decisions.theme == 1).to_numpy()
    row = {
        "seconds": time.process_time() - start,
        "texts": len(new),
        "new": new.sum(),
        "estimate": found.new_texts,
        "alarm": found.alarm,
        "drift": found.drift,
        "themes": len(found.summary),
        "purity": new[first].mean() if first.any() else np.nan,
        "coverage": first[new].mean(),
    }
    flags = {"discover": found.decisions.is_novel, "assess": router.assess(batch.text).is_novel}
    if peers:
        vectors = router.model_._read(router.mask_(list(batch.text)), router.model_.encoders_)
        known = router.model_.detector_.points.vectors.astype(np.float32)
        flags |= {x: adadetect(known, vectors.vectors, make()) for x, make in LEARNERS.items()}
    for name, flagged in flags.items():
        row[f"{name}_caught"] = np.asarray(flagged)[new].mean()
        row[f"{name}_false_alarms"] = np.asarray(flagged)[~new].mean()
    return row


def main() -> None:
    rows = pd.read_csv(RESULTS).to_dict("records") if RESULTS.exists() else []

    def store(more: list[dict[str, Any]]) -> None:
        rows.extend(more)
        pd.DataFrame(rows).round(4).to_csv(RESULTS, index=False)

    if not any(row["batch"] == "drift" for row in rows):
        where = {"seed": 0, "hidden": "as listed", "batch": "drift"}
        store([{"corpus": x} | where | measure(*task, False) for x, *task in drifted()])
    for seed, name in product(SEEDS, CORPORA):
        if not any((x["seed"], x["corpus"], x["batch"]) == (seed, name, "a tenth") for x in rows):
            store(
                [
                    {"corpus": name, "seed": seed, "hidden": task.hidden, "batch": kind}
                    | measure(task.router, batch, peers=kind == "a tenth")
                    for turn, task in enumerate(tasks(name, seed, 6 if name == "complaints" else 2))
                    for kind, batch in batches(task, 10 * seed + turn).items()
                ]
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
