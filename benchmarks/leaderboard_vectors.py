"""Sentence vectors kept on disk, so that the leaderboard encodes each text once."""

import hashlib
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from textnovelty.core.texts import slices
from textnovelty.features.encoder import Encoder
from textnovelty.files.writing import replacing

_encode = Encoder.encode  # the real one, for the leaderboard puts a store in its place


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class VectorStore:
    "One encoder's vectors, each with the CPU seconds it took, so that every model can be charged."

    def __init__(self, encoder: Encoder, precision: str, folder: Path) -> None:
        self.encode = partial(_encode, encoder, device="cpu", precision=precision)
        self.folder = folder / "vectors" / f"{encoder.revision}-{precision}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.known: dict[str, tuple[np.ndarray, float]] = {}
        for path in self.folder.glob("[!.]*.npz"):
            with np.load(path) as shard:
                self._remember(**shard)

    def _remember(self, keys: np.ndarray, vectors: np.ndarray, seconds: np.ndarray) -> None:
        self.known.update(zip(keys.tolist(), zip(vectors, seconds, strict=True), strict=True))

    def _add(self, texts: Sequence[str]) -> None:
        self.encode(["Loading the weights is not timed."])
        start = time.process_time()
        vectors = self.encode(texts)
        lengths = np.array([len(text) + 1 for text in texts])
        seconds = (time.process_time() - start) * lengths / lengths.sum()
        shard = {"keys": np.array([*map(_key, texts)]), "vectors": vectors, "seconds": seconds}
        with replacing(self.folder / f"{_key(texts[0])}.npz") as file:
            np.savez(file, **shard)
        self._remember(**shard)

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        "What `Encoder.encode` returns for these texts."
        missing = [text for text in dict.fromkeys(texts) if _key(text) not in self.known]
        for part in slices(missing, characters=500_000) if missing else []:
            self._add(missing[part])
        return np.array([self.known[_key(text)][0] for text in texts])

    def seconds(self, texts: Sequence[str]) -> float:
        "The CPU time that encoding these texts took. Encodes those that are new."
        self.vectors(texts)
        return float(sum(self.known[_key(text)][1] for text in set(texts)))
