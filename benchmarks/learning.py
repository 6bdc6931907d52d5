"""What `learn` gains from a few reviews, and what it does to the false-alarm rate.

    python benchmarks/learning.py

Writes nbs/results/learning.csv. The settings were chosen on other seeds than these.
Vectors are kept with the leaderboard's.
"""

import argparse
import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import leaderboard
import numpy as np
import pandas as pd
from leaderboard import RESULTS, corpus, stored_vectors, tasks
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from textnovelty.novelty import NoveltyClassifier

NOVEL, NEXT = "<novel>", "Vehicle loan or lease"
Rows = Iterator[dict[str, Any]]


def measure(router: NoveltyClassifier, test: pd.DataFrame) -> dict[str, float]:
    "A novel text is caught if it is flagged, or routed to its own class once that is learned."
    said, novel = router.assess(test.text), test.novel.to_numpy()
    right = said.label == test.label
    return {
        "false_alarms": said.is_novel[~novel].mean(),
        "caught": (said.is_novel | right)[novel].mean(),
        "routed": (~said.is_novel & right)[novel].mean(),
        "auroc": roc_auc_score(novel, said.novelty_score),
        "accuracy": right[~novel].mean(),
    }


def compare(
    router: NoveltyClassifier, review: pd.DataFrame, test: pd.DataFrame, others: Any = None
) -> dict[str, Any]:
    "The router on `test`, and on `others` that stay novel, before and after a plain `learn`."
    after, row = copy.copy(router).learn(review.text, review.label), {}
    for suffix, model in {"_before": router, "": after}.items():
        found = measure(model, test)
        if others is not None:
            found["next_caught"] = model.assess(others).is_novel.mean()
        row |= {name + suffix: value for name, value in found.items()}
    return row | {"threshold_reset": any("was reset" in said for said in after.changes_)}


def reviews(router: NoveltyClassifier, batch: pd.DataFrame, seed: int) -> dict[str, pd.DataFrame]:
    "What a reviewer might be given of a batch."
    strangest = np.argsort(-router.novelty_score(batch.text))
    return {
        "100 random": batch.sample(100, random_state=seed),
        "30 strangest": batch.iloc[strangest[:30]],
    }


def hint3(seed: int) -> Rows:
    "Written examples against live chats, whose out-of-scope ones are marked as novel."
    for bot in ("curekart", "powerplay11", "sofmattress"):
        train, chats = (part for _, part in corpus(f"hint3/{bot}").groupby("split", sort=False))
        router = NoveltyClassifier(random_state=seed).fit(train.text, train.label)
        chats = chats.assign(label=chats.label.mask(chats.novel, NOVEL))
        batch = chats.sample(250, random_state=seed) if len(chats) > 500 else chats
        for name, review in reviews(router, batch, seed).items():
            row = compare(router, review, chats.drop(review.index))
            yield {"corpus": "HINT3", "case": bot, "review": name} | row


def complaints(seed: int) -> Rows:
    """A hidden product of 45 complaints or more, at up to a tenth of the batch.

    A theme is 25 of its complaints and 5 others. One small product is never learned, and shows what
    learning costs the next new class.
    """
    for product, task in tasks("complaints", seed):
        if task.novel.sum() < 45:
            continue
        train = pd.DataFrame({"text": task.train, "label": task.labels})
        test = pd.DataFrame({"text": task.test, "label": task.truth, "novel": task.novel})
        (train, traffic), others = zip(
            *((x[x.label != NEXT], x[x.label == NEXT]) for x in (train, test)), strict=True
        )
        known, novel = (
            traffic[~traffic.novel],
            traffic[traffic.novel].sample(frac=1, random_state=seed),
        )
        router = NoveltyClassifier(random_state=seed).fit(train.text, train.label)
        given = reviews(router, pd.concat([known, novel[: len(known) // 9]]), seed)
        given["30 of a theme"] = pd.concat([novel[:25], known.sample(5, random_state=seed)])
        for name, review in given.items():
            row = compare(router, review, traffic.drop(review.index), pd.concat(others).text)
            found = {"new_texts": review.novel.sum()}
            yield {"corpus": "complaints", "case": product, "review": name} | row | found


def junk(seed: int) -> Rows:
    "Fifty pieces of junk, from the bank's own hidden intents or from CLINC150's out-of-scope."
    bank, rng = corpus("banking77"), np.random.default_rng(seed)
    bank = bank.assign(novel=bank.label.isin(rng.choice(bank.label.unique(), 27, replace=False)))
    train = bank.query("split == 'train' and not novel").sample(1500, random_state=seed)
    test = bank.query("split == 'test'").sample(1500, random_state=seed)
    kinds = {"near": test[test.novel], "far": corpus("clinc150").query("novel")}
    kinds = {
        name: x.sample(350, random_state=seed).assign(label=NOVEL) for name, x in kinds.items()
    }
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=20))
    for name, model in {"default": None, "lexical": "lexical", "pipeline": pipeline}.items():
        router = NoveltyClassifier(model, random_state=seed).fit(train.text, train.label)
        for given, review in kinds.items():
            for asked, others in kinds.items():
                mixed = pd.concat([test[~test.novel], others[50:]], ignore_index=True)
                case = {"case": f"{name}, on {asked} junk", "review": f"50 {given} junk"}
                yield {"corpus": "BANKING77"} | case | compare(router, review[:50], mixed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument(
        "--work", type=Path, default=leaderboard.WORK, help="where vectors are kept"
    )
    parser.add_argument("--out", type=Path, default=RESULTS / "learning.csv")
    options = parser.parse_args()
    leaderboard.WORK = options.work
    with stored_vectors("default"):
        parts = [(part, seed) for part in (hint3, complaints, junk) for seed in options.seeds]
        rows = [{"seed": seed} | row for part, seed in parts for row in part(seed)]
    pd.DataFrame(rows).round(4).to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
