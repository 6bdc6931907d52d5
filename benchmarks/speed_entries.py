"""The public entries and their peers, on three kinds of text and several sizes.

An entry is a function that imports and sets up what it needs, and returns the call to time. Nothing
heavy is imported here, so that the first, cold call pays for its own imports.
"""

import json
import pickle
import random
import re
import time
from pathlib import Path

KINDS = {"tweets": "semeval", "news": "reuters", "reviews": "aclimdb"}
ALL, FITTING = (1, 1000, 10_000, 100_000), (1000, 10_000, 100_000)
ENTRIES = {}


def entry(sizes):
    def register(function):
        ENTRIES[function.__name__.replace("__", ": ").replace("_", " ")] = function, sizes
        return function

    return register


def peak_megabytes() -> int:
    """The most memory that this process has held. `getrusage` would count its parent's too."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def spliced(corpus, count: int) -> list[tuple[str, str]]:
    """Distinct texts, each the first half of one document and the second half of a classmate."""
    generator, rows = random.Random(0), {}
    words, labels = [text.split() for text in corpus["text"]], corpus["label"].astype(str).tolist()
    by_label = corpus.reset_index(drop=True).groupby(corpus["label"].astype(str).to_numpy()).indices
    while len(rows) < count:
        first = generator.randrange(len(words))
        a, b = words[first], words[generator.choice(by_label[labels[first]])]
        rows[" ".join(a[: len(a) // 2] + b[len(b) // 2 :])] = labels[first]
    return list(rows.items())


def train_fasttext(texts, labels, folder: Path):
    import fasttext

    lines = (f"__label__{y} {' '.join(x.split())}\n" for x, y in zip(texts, labels, strict=True))
    (folder / "fasttext.txt").write_text("".join(lines), encoding="utf-8")
    return fasttext.train_supervised(
        str(folder / "fasttext.txt"), wordNgrams=2, thread=2, verbose=0
    )


def tfidf():
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression())


def needs_preparing(name: str, folder: Path) -> bool:
    kind = name.split("/")[1]
    return kind in KINDS and not (folder / kind / "ready").exists()


def prepare(kind: str, folder: Path) -> list:
    """Write the texts, and the models that prediction needs: each trained on 2,000 other texts."""
    from textnovelty import NoveltyClassifier, TextCNNClassifier, load_corpus

    rows = spliced(load_corpus(KINDS[kind]), 2000 + 260_000)
    (texts, labels), folder = zip(*rows[:2000], strict=True), folder / kind
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[2000:]))
    NoveltyClassifier().fit(texts, labels).save(folder / "default")
    NoveltyClassifier("lexical").fit(texts, labels).save(folder / "lexical")
    cnn = TextCNNClassifier("DU", max_steps=200).fit(texts, labels)
    (folder / "cnn.pickle").write_bytes(pickle.dumps(cnn))
    (folder / "tfidf.pickle").write_bytes(pickle.dumps(tfidf().fit(texts, labels)))
    train_fasttext(texts, labels, folder).save_model(str(folder / "fasttext.bin"))
    (folder / "ready").touch()
    return []


def measure(name: str, kind: str, folder: Path):
    """A cold call on the smallest input, then warm calls on each size. No text is used twice."""
    (function, sizes), folder = ENTRIES[name], folder / kind
    with (folder / "texts.jsonl").open() as lines:

        def timed(call, size):
            rows = [json.loads(next(lines)) for _ in range(size)]
            arguments = [row[0] for row in rows], [row[1] for row in rows]
            if name.startswith("read"):
                write_csv(folder / "input.csv", rows)
            start = time.perf_counter()
            call(*arguments)
            return time.perf_counter() - start

        start = time.perf_counter()
        call = function(folder)
        cold = time.perf_counter() - start + timed(call, sizes[0])
        yield {"texts": sizes[0], "cold": True, "seconds": cold, "megabytes": peak_megabytes()}
        for size in sizes:
            times = [timed(call, size)]
            while sum(times) < 1 and len(times) < min(21, max(2, 30_000 // size)):
                times.append(timed(call, size))
            median = sorted(times)[(len(times) - 1) // 2]
            yield {"texts": size, "cold": False, "seconds": median, "megabytes": peak_megabytes()}


def write_csv(path: Path, rows) -> None:
    import csv

    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def unpickled(path: Path):
    return pickle.loads(path.read_bytes())


@entry(ALL)
def read(folder):
    from textnovelty import read_texts

    return lambda *_: read_texts(folder / "input.csv")


@entry(ALL)
def read__pandas(folder):
    import pandas as pd

    return lambda *_: pd.read_csv(folder / "input.csv", dtype=str)["text"].tolist()


@entry(ALL)
def tokenise(folder):
    vocabulary = unpickled(folder / "cnn.pickle").vocabulary_
    return lambda texts, _: vocabulary.encode(texts)


@entry(ALL)
def tokenise__re(folder):
    find, ids = re.compile(r"\b\w\S+\b").findall, {str(n): n for n in range(20_000)}
    return lambda texts, _: [[ids.get(token, 0) for token in find(text)] for text in texts]


@entry(FITTING)
def TextCNN_fit(folder):
    from textnovelty import TextCNNClassifier

    return lambda x, y: TextCNNClassifier(max_steps=min(len(x) // 36, 2000)).fit(x, y)  # one epoch


@entry(ALL)
def TextCNN_predict(folder):
    cnn = unpickled(folder / "cnn.pickle")
    return lambda texts, _: cnn.predict(texts)


@entry(ALL)
def TextCNN_predict__fastText(folder):
    import fasttext

    model = fasttext.load_model(str(folder / "fasttext.bin"))
    return lambda texts, _: model.predict(texts)


@entry(ALL)
def TextCNN_uncertainty(folder):
    cnn = unpickled(folder / "cnn.pickle").set_params(setup="DMU")
    return lambda texts, _: cnn.uncertainty(texts)


@entry(FITTING)
def lexical_fit(folder):
    from textnovelty import NoveltyClassifier

    return NoveltyClassifier("lexical").fit


@entry(FITTING)
def lexical_fit__TFIDF(folder):
    return tfidf().fit


@entry(ALL)
def lexical_assess(folder):
    from textnovelty import load

    model = load(folder / "lexical")
    return lambda texts, _: model.assess(texts)


@entry(ALL)
def lexical_assess__TFIDF(folder):
    model = unpickled(folder / "tfidf.pickle")
    return lambda texts, _: model.predict_proba(texts)


@entry(FITTING[:2])
def default_fit(folder):
    from textnovelty import NoveltyClassifier

    return NoveltyClassifier().fit


@entry(ALL[:3])
def default_assess(folder):
    from textnovelty import load

    model = load(folder / "default")
    return lambda texts, _: model.assess(texts)


@entry(ALL[:3])
def default_assess__encode(folder):
    from sentence_transformers import SentenceTransformer

    from textnovelty.features.encoder import ENGLISH

    model = SentenceTransformer(ENGLISH)
    return lambda texts, _: model.encode(texts)


@entry((1,))
def save(folder):
    from textnovelty import load

    model = load(folder / "default")
    return lambda *_: model.save(folder / "saved")


@entry((1,))
def load(folder):
    import textnovelty

    return lambda *_: textnovelty.load(folder / "default")


@entry(FITTING[:2])
def evaluate(folder):
    import textnovelty

    return lambda texts, labels: textnovelty.evaluate(texts, labels, "lexical").save(
        folder / "report"
    )


@entry(ALL)
def discover(folder):
    from textnovelty import load

    model = load(folder / "lexical").set_params(false_alarm_rate=0.2)  # so that a fifth is grouped
    return lambda texts, _: model.discover(texts)
