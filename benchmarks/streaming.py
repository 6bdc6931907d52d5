"""Peak memory of `textnovelty predict` as a file grows: python benchmarks/streaming.py

Scores distinct short texts with the lexical model, a fresh process each time. Needs a POSIX system.
Writes nbs/results/streaming.csv.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from textnovelty.corpora import load_sample, sample_path
from textnovelty.files.writing import write_table

COMMAND = [sys.executable, "-c", "import sys, textnovelty.cli as c; sys.exit(c.main())"]


def chunks(rows: int) -> Iterator[pd.DataFrame]:
    words, rng = " ".join(load_sample()[0]).split(), random.Random(0)
    for start in range(0, rows, 10_000):
        ids = range(start, start + 10_000)
        texts = [f"{' '.join(rng.choices(words, k=5))} ref{n:x}" for n in ids]
        yield pd.DataFrame({"id": ids, "text": texts})


def measure(*arguments: object) -> dict[str, int]:
    process = subprocess.Popen([*COMMAND, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"peak_mb": round(peak / 1e6), "cpu_seconds": round(usage.ru_utime + usage.ru_stime)}


if __name__ == "__main__":
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("train", sample_path(), "--out", folder / "model", "--model", "lexical")
        for rows in (100_000, 1_000_000):
            write_table(chunks(rows), folder / "in.csv")
            usage = measure(
                "predict", folder / "model", folder / "in.csv", "--out", folder / "out.csv"
            )
            results.append({"rows": rows} | usage)
    table = pd.DataFrame(results)
    table.to_csv(Path(__file__).parents[1] / "nbs/results/streaming.csv", index=False)
    print(table.to_string(index=False))
