"""Runs other tools on one task of the leaderboard, in their own environment and process.

    python leaderboard_peers.py TASK.npz ANSWERS.npz PEER...

It imports nothing of textnovelty. Each peer answers with a predicted class, its confidence, a
novelty score (higher is more novel) and the CPU seconds it took, not counting imports.
"""

import json
import re
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
from scipy.stats import entropy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

task = dict(np.load(sys.argv[1]))
train_texts, test_texts = json.loads(task["texts"].tobytes())
train, test, labels = task["train"], task["test"], task["labels"]


def detectors():
    "pytorch-ood's. It imports torchvision for image data only, and no build suits every torch."
    for name in ["", ".datasets", ".datasets.utils", ".models", ".models.resnet", ".transforms"]:
        sys.modules[f"torchvision{name}"] = MagicMock()
    sys.modules["torchvision.transforms.functional"] = MagicMock()
    sys.modules["pytorch_ood.dataset"] = sys.modules["pytorch_ood.benchmark"] = MagicMock()
    from pytorch_ood import detector

    return detector


def tensors(*arrays):
    import torch

    return [torch.tensor(x, dtype=torch.float32 if x.dtype.kind == "f" else None) for x in arrays]


@cache
def head():
    "Logistic regression on the sentence vectors, its C chosen on a fifth of the training rows."
    start, aside = time.process_time(), np.random.default_rng(0).random(len(train)) < 0.2

    def accuracy(c):
        model = LogisticRegression(C=c, max_iter=1000).fit(train[~aside], labels[~aside])
        return model.score(train[aside], labels[aside])

    model = LogisticRegression(C=max([10, 100, 1000], key=accuracy), max_iter=1000)
    return model.fit(train, labels), time.process_time() - start


def logistic():
    return entropy(head()[0].predict_proba(test), axis=1)


def energy():
    return detectors().EnergyBased.score(*tensors(head()[0].decision_function(test)))


def vim():
    detector = detectors().ViM(None, 64, *tensors(head()[0].coef_, head()[0].intercept_))
    return detector.fit_features(*tensors(train, labels)).predict_features(*tensors(test))


def knn():
    detector = detectors().KNN(None, k=1)  # its default, 50, is more than a small class has
    return detector.fit_features(*tensors(train, labels)).predict_features(*tensors(test))


def cleanlab():
    from cleanlab.outlier import OutOfDistribution

    detector = OutOfDistribution()
    detector.fit(features=train, verbose=False)
    return -detector.score(features=test)


def tfidf():
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2, max_features=20_000),
        TfidfVectorizer(
            analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, max_features=20_000
        ),
    )
    model = LogisticRegression(C=20, max_iter=300)
    model.fit(features.fit_transform(train_texts).astype(np.float32), labels)
    return model.predict_proba(features.transform(test_texts))


def fasttext():
    import fasttext

    def line(text):
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    order = np.random.default_rng(int(task["seed"])).permutation(len(labels))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        rows = (f"__label__{labels[i]} {line(train_texts[i])}\n" for i in order)
        path.write_text("".join(rows), encoding="utf-8")
        options = {"epoch": 25, "lr": 0.5, "wordNgrams": 2, "bucket": 200_000, "verbose": 0}
        model = fasttext.train_supervised(str(path), thread=1, seed=int(task["seed"]), **options)
    probabilities = np.zeros((len(test_texts), labels.max() + 1))
    answers = zip(*model.predict([*map(line, test_texts)], k=-1), strict=True)
    for row, (names, values) in enumerate(answers):
        probabilities[row, [int(name.removeprefix("__label__")) for name in names]] = values
    return probabilities


ON_VECTORS = {f.__name__: f for f in (logistic, energy, vim, knn, cleanlab)}
ON_TEXTS = {f.__name__: f for f in (tfidf, fasttext)}


def answer(peer):
    if peer in ON_TEXTS:
        start = time.process_time()
        probabilities = ON_TEXTS[peer]()
        novelty, seconds = entropy(probabilities, axis=1), time.process_time() - start
    else:  # these detectors classify nothing, so the logistic regression does that for them
        (model, seconds), _ = head(), detectors()
        import cleanlab.outlier  # noqa: F401

        start = time.process_time()
        novelty, probabilities = np.asarray(ON_VECTORS[peer]()), model.predict_proba(test)
        seconds += time.process_time() - start
    columns = [probabilities.argmax(axis=1), probabilities.max(axis=1).clip(max=1), novelty]
    return np.column_stack([*columns, np.full(len(novelty), seconds)])


np.savez(sys.argv[2], **{peer: answer(peer) for peer in sys.argv[3:]})
