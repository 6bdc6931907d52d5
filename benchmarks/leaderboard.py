"""Our models and other tools on the same splits and the same encoder.

    python -m venv out/peers && out/peers/bin/pip install -r benchmarks/requirements-peers.txt
    python benchmarks/leaderboard.py --peers-python out/peers/bin/python

Vectors and finished runs are kept under out/leaderboard, so the command resumes where it stopped.
Each run replaces its rows in nbs/results/leaderboard*.csv. Times are CPU seconds on one thread.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

os.environ.update(
    dict.fromkeys([f"{x}_NUM_THREADS" for x in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")], "1")
)

os.environ["CUDA_VISIBLE_DEVICES"] = ""

import numpy as np
import pandas as pd
from leaderboard_vectors import VectorStore
from sklearn.metrics import f1_score

from textnovelty.core.texts import as_texts
from textnovelty.corpora import known_classes, load_corpus
from textnovelty.features.encoder import ENGLISH, Encoder
from textnovelty.files.reading import read_texts
from textnovelty.files.writing import replacing
from textnovelty.gp.covariance import choose_encoders
from textnovelty.metrics import detection_metrics, expected_calibration_error
from textnovelty.novelty import NoveltyClassifier
from textnovelty.runs.keys import digest, fingerprint
from textnovelty.splits import Trial, class_groups, hide_classes, leave_classes_out, random_splits
from textnovelty.text.examples import clean_examples
from textnovelty.text.masking import Mask
from textnovelty.text.related import Related
from textnovelty.textcnn import TextCNNClassifier

HERE = Path(__file__).parent
WORK, RESULTS = HERE.parent / "out/leaderboard", HERE.parent / "nbs/results"
SUITE = json.loads((HERE / "leaderboard_suite.json").read_text())
OURS = ["default", "accurate", "lexical", "float32", "textcnn"]
ON_VECTORS = ["logistic", "energy", "vim", "knn", "cleanlab"]
PEERS = [*ON_VECTORS, "tfidf", "fasttext"]
RESEEDED = ["default", "fasttext"]  # these get every seed; the rest get the first
OPEN_INTENT, DRAWS = ["banking", "oos", "stackoverflow"], {"default": 10, "accurate": 3}
RATES = [0.01, 0.02, 0.05, 0.1, 0.15, 0.2]
Rows = list[dict[str, Any]]


class Task(NamedTuple):
    "The two sides of a trial. Validation rows are trained on."

    train: list[str]
    labels: np.ndarray
    test: list[str]
    truth: np.ndarray
    novel: np.ndarray

    @classmethod
    def of(cls, texts: Any, labels: Any, trial: Trial) -> "Task":
        texts, labels = np.array(as_texts(texts), object), np.array(labels, object)
        rows, test = np.r_[trial.train, trial.validation], trial.test
        return cls(list(texts[rows]), labels[rows], list(texts[test]), labels[test], trial.novel)


corpus = cache(load_corpus)


def tasks(name: str, seed: int) -> Iterator[tuple[str, Task]]:
    "A task of the suite, or one for each hidden product of the complaints, with what it hides."
    if name in SUITE:
        c = corpus(SUITE[name]["corpus"])
        yield (
            "as listed",
            Task.of(c.text, c.label, hide_classes(c.label, c.split, SUITE[name]["novel"])),
        )
        return
    path = Path(os.environ["TEXTNOVELTY_DATA"], "complaints/complaints_sample.csv")
    read = read_texts(path, text="Consumer complaint narrative", label="Product")
    examples = clean_examples(*read, warn=False)
    texts, labels = examples.texts, examples.labels
    for trial in leave_classes_out(
        labels, random_splits(texts, labels, seed=seed), class_groups(labels)
    ):
        if trial.novel.sum() >= 10 and " + " not in trial.held_out:
            yield trial.held_out, Task.of(texts, labels, trial)


@cache
def store(encoder: Encoder, precision: str = "auto") -> VectorStore:
    return VectorStore(encoder, precision, WORK)


def stored_vectors(model: str) -> Any:
    "A context in which encoders answer from their stores."
    precision = "float32" if model == "float32" else "auto"
    return patch.object(Encoder, "encode", lambda e, texts, _: store(e, precision).vectors(texts))


def classifier(model: str, seed: int) -> Any:
    if model == "textcnn":
        return TextCNNClassifier("B", device="cpu", random_state=seed)
    return NoveltyClassifier("default" if model == "float32" else model, random_state=seed)


def measure(task: Task, predicted: np.ndarray, confidence: Any, novelty: Any) -> dict[str, float]:
    "Every metric of a row. The catch rate is at exactly 5% false alarms on the test part."
    known, correct = ~task.novel, predicted == task.truth
    draws = np.random.default_rng(0).integers(len(known), size=(50, len(known)))
    resampled = [detection_metrics(task.novel[x], novelty[x])["auroc"] for x in draws]
    return detection_metrics(task.novel, novelty) | {
        "auroc_error": np.std(resampled, ddof=1),
        "catch_rate": np.mean(novelty[task.novel] > np.quantile(novelty[known], 0.95)),
        "accuracy": correct[known].mean(),
        "ece": expected_calibration_error(confidence[known], correct[known]),
    }


def run_ours(model: str, task: Task, seed: int) -> Rows:
    "One of our models, charged for encoding as if the store did not exist."
    size = {"default": "auto", "float32": "auto", "accurate": "large"}.get(model)
    precision = "float32" if model == "float32" else "auto"
    stores = [store(encoder, precision) for encoder in choose_encoders(size, task.train)]
    mask = Mask.fit(task.train, Related.of(task.train).groups)
    encoding = sum(x.seconds(mask(task.train + task.test)) for x in stores)
    with stored_vectors(model):
        start = time.process_time()
        fitted = classifier(model, seed).fit(task.train, task.labels)
        probabilities, novelty = fitted.predict_with_score(task.test)
        row = {"model": model, "seconds": time.process_time() - start + encoding}
        if model != "textcnn":
            row["false_alarms"] = np.mean(fitted.p_values(novelty)[~task.novel] <= 0.05)
            unadjusted = fitted.model_.novelty_score(fitted.mask_(task.test))
            row["auroc_unadjusted"] = detection_metrics(task.novel, unadjusted)["auroc"]
    predicted = fitted.classes_[probabilities.argmax(axis=1)]
    return [row | measure(task, predicted, probabilities.max(axis=1), novelty)]


def run_peers(python: str, peers: Sequence[str], task: Task, seed: int) -> Rows:
    "Several peers in a process of their own, on the default model's sentence vectors."
    vectors = store(Encoder.named(ENGLISH), "auto")
    classes, codes = np.unique(task.labels, return_inverse=True)
    texts = np.frombuffer(json.dumps([task.train, task.test]).encode(), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        question, reply = Path(folder, "task.npz"), Path(folder, "answers.npz")
        sides = {"train": vectors.vectors(task.train), "test": vectors.vectors(task.test)}
        np.savez(question, labels=codes, texts=texts, seed=seed, **sides)
        subprocess.run([python, HERE / "leaderboard_peers.py", question, reply, *peers], check=True)
        with np.load(reply) as file:
            answers = {peer: file[peer].T for peer in peers}
    encoding = vectors.seconds(task.train + task.test)
    return [
        {"model": peer, "seconds": seconds[0] + encoding * (peer in ON_VECTORS)}
        | measure(task, classes[best.astype(int)], confidence, novelty)
        for peer, (best, confidence, novelty, seconds) in answers.items()
    ]


def run_open_intent(model: str, name: str, share: float, seed: int) -> Rows:
    "Train on the known classes, calibrate on their validation rows, and score macro-F1."
    c, known = corpus(f"open_intent/{name}"), known_classes(f"open_intent/{name}", share, seed)
    train, rows = c[(c.split == "train") & c.label.isin(known)], []
    with stored_vectors(model):
        fitted = classifier(model, seed).fit(train.text, train.label)
        fitted.calibrate(c.text[(c.split == "validation") & c.label.isin(known)], force=True)
        for split in ("validation", "test"):
            part = c[c.split == split]
            truth, said = part.label.where(part.label.isin(known), ""), fitted.assess(part.text)
            for rate in RATES:
                f1 = f1_score(truth, said.label.where(said.p_value > rate, ""), average="macro")
                rows.append({"model": model, "split": split, "rate": rate, "f1": f1})
    return rows


def record(table: str, where: dict[str, Any], key: list[Any], run: Callable[[], Rows]) -> None:
    "Run unless this very run is stored, and put its rows in place of any older ones."
    path = WORK / "runs" / f"{digest([json.dumps(where), *key])[:32]}.json"
    if not path.exists():
        rows = [where | row for row in run()]
        with replacing(path) as file:
            file.write(json.dumps(rows).encode())
        print(*where.values(), *{row["model"] for row in rows}, file=sys.stderr, flush=True)
    new, results = pd.DataFrame(json.loads(path.read_text())), RESULTS / f"{table}.csv"
    old = [pd.read_csv(results)] if results.exists() else []
    identity = [x for x in ["model", *where, "split", "rate"] if x in new]
    merged = pd.concat([*old, new]).drop_duplicates(identity, keep="last").sort_values(identity)
    with replacing(results) as file:
        merged[[*identity, *sorted(set(merged) - set(identity))]].round(5).to_csv(file, index=False)


def run_task(name: str, seed: int, models: Sequence[str], python: str) -> None:
    models = [model for model in models if not seed or model in RESEEDED]
    peers = [model for model in models if model in PEERS]
    code = [(HERE / x).read_text() for x in ("leaderboard_peers.py", "requirements-peers.txt")]
    for hidden, task in tasks(name, seed):
        where, data = {"task": name, "hidden": hidden, "seed": seed}, digest(chain(*task))
        for model in (model for model in models if model in OURS):
            key = [model, data, fingerprint(classifier(model, seed))]
            record("leaderboard", where, key, partial(run_ours, model, task, seed))
        if peers:
            run = partial(run_peers, python, peers, task, seed)
            record("leaderboard", where, [*peers, data, *code], run)


def main() -> None:
    everything = [*SUITE, "complaints", "open_intent"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--models", nargs="+", default=OURS + PEERS, choices=OURS + PEERS)
    parser.add_argument("--tasks", nargs="+", default=everything, choices=everything)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers-python", default=sys.executable)
    options = parser.parse_args()
    for seed in range(options.seeds):
        for name in (name for name in options.tasks if name != "open_intent"):
            run_task(name, seed, options.models, options.peers_python)
    models = [x for x in options.models if x in DRAWS and "open_intent" in options.tasks]
    for seed, model, name, share in product(range(10), models, OPEN_INTENT, [0.25, 0.5, 0.75]):
        if seed < DRAWS[model]:
            where, key = (
                {"corpus": name, "share": share, "seed": seed},
                [model, fingerprint(classifier(model, seed))],
            )
            record(
                "leaderboard_open_intent",
                where,
                key,
                partial(run_open_intent, model, name, share, seed),
            )


if __name__ == "__main__":
    main()
