"""Texts for tests that need many unrelated ones."""

import random
import string


def made_up_text(seed, words=4):
    letters = random.Random(int(seed))
    return " ".join("".join(letters.choices(string.ascii_lowercase, k=6)) for _ in range(words))
