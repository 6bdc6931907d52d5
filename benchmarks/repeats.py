"""False alarms when training texts nearly repeat: python benchmarks/repeats.py

Needs the corpora under TEXTNOVELTY_DATA. Each corpus is split at random into training texts, which
are then repeated in one of several ways, and fresh texts, which are not. Writes
nbs/results/repeats.csv, which the page on calibration shows, and resumes from it.
"""

import argparse
import os
import random
import string
import warnings
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path

import pandas as pd
from leaderboard import stored_vectors

from textnovelty import NoveltyClassifier, load_corpus, read_texts

RESULTS = Path(__file__).parents[1] / "nbs/results/repeats.csv"
CLASSES, TRAIN, FRESH = 15, 600, 900
MODELS = {"default": None, "lexical": "lexical", "TextCNN": "B"}


def made_up_word(r: random.Random) -> str:
    return "".join(r.choices(string.ascii_lowercase, k=r.randint(4, 8))).title()


def drop_words(text: str, r: random.Random) -> str:
    return " ".join(word for word in text.split() if r.random() > 0.15) or text


def mistype(text: str, r: random.Random) -> str:
    for at in r.sample(range(len(text)), 1 + len(text) // 100):
        text = text[:at] + r.choice(string.ascii_lowercase) + text[at + 1 :]
    return text


def reply(text: str, r: random.Random) -> str:
    opening = r.choice(["Any news on this?", "I am still waiting.", "Please see my message below."])
    return f"{opening}\n\nOn {r.randint(1, 28)} May, {made_up_word(r)} wrote:\n> {text}"


def ticket(text: str, r: random.Random) -> str:
    return f"[#{r.randrange(10**5, 10**6)}] {text}"


def signed(text: str, r: random.Random) -> str:
    return f"{text} Thanks, {made_up_word(r)} {made_up_word(r)}"


def same(text: str, r: random.Random) -> str:
    return text


Form = Callable[[str, random.Random], str]
REPEATS: dict[str, list[Form]] = {  # the forms of each training text; fresh texts take the first
    "none": [same],
    "ticket number": [ticket, ticket],
    "name": [signed, signed],
    "Re:": [same, lambda text, _: f"Re: {text}"],
    "quoted in a reply": [same, reply],
    "dropped words": [same, *[drop_words] * 3],
    "typos": [same, mistype, mistype],
}


@cache
def corpus(name: str) -> pd.DataFrame:
    if name != "complaints":
        return load_corpus(name).query("split == 'train' and not novel")
    file = Path(os.environ["TEXTNOVELTY_DATA"], "complaints", "complaints_sample.csv")
    texts, labels = read_texts(file, text="Consumer complaint narrative", label="Product")
    return pd.DataFrame({"text": texts, "label": labels}).query("text != ''")


def task(name: str, repeat: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    "Training rows in random order, and fresh rows."
    rows, r, forms = corpus(name), random.Random(seed), REPEATS[repeat]
    classes = rows.label.drop_duplicates().sample(frac=1, random_state=seed)[:CLASSES]
    rows = rows[rows.label.isin(classes)].drop_duplicates("text").sample(frac=1, random_state=seed)
    train, fresh = rows[:TRAIN], rows[TRAIN : TRAIN + FRESH]
    train = pd.concat(train.assign(text=[form(x, r) for x in train.text]) for form in forms)
    fresh = fresh.assign(text=[forms[0](x, r) for x in fresh.text])
    return train.sample(frac=1, random_state=seed), fresh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=list(MODELS))
    options = parser.parse_args()
    keys = ["seed", "corpus", "repeat", "model", "strict"]
    done = pd.read_csv(RESULTS).to_dict("records") if RESULTS.exists() else []
    corpora = ["clinc150", "banking77", "complaints"]
    for run in product(range(options.seeds), corpora, REPEATS, options.models, [False, True]):
        if run not in {tuple(row[key] for key in keys) for row in done}:
            seed, name, repeat, model, strict = run
            train, fresh = task(name, repeat, seed)
            router = NoveltyClassifier(MODELS[model], strict=strict, random_state=seed)
            with stored_vectors(model):
                flagged = router.fit(train.text, train.label).assess(fresh.text).is_novel
            done.append(dict(zip(keys, run, strict=True), false_alarms=round(flagged.mean(), 4)))
            pd.DataFrame(done).to_csv(RESULTS, index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
