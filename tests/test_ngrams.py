"""The compiled n-gram counter against a regular expression and scikit-learn's hasher."""

import random
import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from textnovelty.corpora import load_sample
from textnovelty.features.tfidf import Lexicon
from textnovelty.text.ngrams import BUCKETS, count_ngrams, words

ALONE = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0eff\u1000-\u109f\u1780-\u17d3"


def plain_words(text, table="symbols"):
    text, marks, alone = re.sub(r"\d{5,}", "00000", text.casefold()), MARKS, ALONE
    if table == "symbols":
        kinds = {c: unicodedata.category(c)[0] for c in text if ord(c) < 0x20000}
        marks = "".join(c for c in kinds if kinds[c] == "M" and not "\ufe00" <= c <= "\ufe0f")
        marks = re.sub(f"[{ALONE}]", "", marks) + "\u0300"
        alone += re.escape("#%()" + "".join(c for c in kinds if kinds[c] == "S"))
    return re.findall(f"[{alone}]|(?:[^\\W_{alone}]+|[{marks}])+", text)


def plain_counts(texts, table):
    split = [plain_words(text, table) for text in texts]
    whole = [[*found, *map(" ".join, pairwise(found))] for found in split]
    pieces = [
        [f" {w} "[i : i + n] for w in found for n in (3, 4, 5) for i in range(len(w) + 3 - n)]
        for found in split
    ]
    hasher = FeatureHasher(BUCKETS, input_type="string", alternate_sign=False)
    return sparse.hstack([hasher.transform(whole), hasher.transform(pieces)], format="csr")


def awkward_texts():
    generator, letters = random.Random(0), "ab17१２ _\n\0保é\u0301İß-𐐀😀"
    return ["".join(generator.choices(letters, k=generator.randrange(25))) for _ in range(2500)]


TEXTS = {
    "the sample": lambda: load_sample()[0],
    "awkward, in several runs": awkward_texts,
    "every script": lambda: ["".join(map(chr, range(n, n + 64))) for n in range(0, 0xD800, 64)],
    "the densest": lambda: ["a " * 500, "保" * 500, "a" * 1000, "1" * 1000, "ß" * 1000, "", "保"],
}


@pytest.mark.parametrize("name", TEXTS)
def test_counts_are_those_of_the_plain_definition(name):
    texts = TEXTS[name]()
    assert [words(text) for text in texts] == [plain_words(text) for text in texts]
    for table in ("symbols", "format 1"):
        assert (count_ngrams(texts, table) != plain_counts(texts, table)).nnz == 0


def test_no_texts_give_no_rows():
    assert count_ngrams([]).shape == (0, 2 * BUCKETS)


def test_texts_without_words_are_zero_rows_wherever_they_stand():
    lexicon = Lexicon.fit(count_ngrams(load_sample()[0]))
    counts = count_ngrams(["", "Cancel my policy", "?", "!", "My car was hit", ""])
    lengths = np.linalg.norm(lexicon.project(counts, 1000).toarray(), axis=1)
    np.testing.assert_allclose(lengths, [0, 1, 0, 0, 1, 0], atol=1e-6)
    assert lexicon.recognises(counts).tolist() == [False, True, False, False, True, False]
