"""Notice a new class, review it and learn it, on the bundled sample: python tools/show_loop.py DIR

One class is kept from training, and turns up in Monday's mail. The sample's own labels stand in
for the reviewer. The model is the lexical one, so nothing is downloaded. It judges by words alone,
so the class is one with words of its own, and may show as several themes.
"""

import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from textnovelty import load, load_corpus
from textnovelty.cli import main as textnovelty

NEW = "account_access"


def shell(*arguments: object) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n$ textnovelty {shlex.join(words)}", flush=True)
    if status := textnovelty(words):
        sys.exit(status)


def main(folder: Path) -> None:
    corpus = load_corpus("sample").query("not novel")
    known, new = corpus[corpus.label != NEW], corpus[corpus.label == NEW]
    monday = pd.concat([known[known.split != "train"], new[:40]])
    hours = np.random.default_rng(0).integers(np.where(monday.label == NEW, 14, 8), 20)
    monday["sent"] = [f"2024-03-25 {hour:02}:00" for hour in hours]  # the new class starts at two
    past, inbox, labelled = (folder / f"{name}.csv" for name in ("past", "monday", "labelled"))
    router, review = folder / "router", folder / "review"
    folder.mkdir(parents=True, exist_ok=True)
    known[known.split == "train"][["text", "label"]].to_csv(past, index=False)
    monday[["id", "sent", "text"]].sort_values("sent").to_csv(inbox, index=False)

    shell("train", past, "--model", "lexical", "--out", router)
    before = load(router).predict(new.text[40:])
    shell("discover", router, inbox, "--time", "sent", "--out", review)

    sheet = pd.read_csv(review / "review.csv")
    sheet.assign(label=sheet.id.map(monday.set_index("id").label)).to_csv(labelled, index=False)
    print(f"\nThe sample's own labels stand in for the reviewer's, in {labelled}.")
    shell("learn", router, labelled)

    after = load(router).predict(new.text[40:])
    print(
        f"\nOf {len(after)} later messages about {NEW}, the old model would have flagged "
        f"{(before == '<novel>').sum()} and misrouted the rest. The new one routes "
        f"{(after == NEW).sum()} to their class.\nThe review page is {review / 'review.html'}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
