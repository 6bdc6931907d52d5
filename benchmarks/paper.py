"""Run the paper's study and store what the results page shows: python benchmarks/paper.py

About 45 minutes on one core. It resumes from the runs kept in the folder given as an argument.
"""

import sys
from pathlib import Path

import pandas as pd

from textnovelty.reproduce import reproduce

RESULTS = Path(__file__).parents[1] / "nbs/results/paper"
SEEDS = {"reuters": 3, "semeval": 3, "aclimdb": 1}
QUANTITIES = ["softmax_score", "entropy", "model_uncertainty", "data_uncertainty"]

if __name__ == "__main__":
    out, studies = Path(sys.argv[1] if len(sys.argv) > 1 else "out/paper"), []
    for corpus, seeds in SEEDS.items():
        studies.append(reproduce([corpus], out, seeds))
        for name in ("table1", "classification", "detection"):
            table = pd.concat([study[name] for study in studies])
            table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.5g")
        if corpus == "reuters":
            studies[-1]["cooccurrence"].head(10).to_csv(RESULTS / "cooccurrence.csv", index=False)
            rows = pd.read_parquet(out / "scores_reuters.parquet").query(
                "held_out != '' and seed == 0"
            )
            rows = rows[["setup", "label", "predicted", "novel", *QUANTITIES]]
            rows = rows.astype(dict.fromkeys(QUANTITIES, "float32"))
            rows.to_parquet(RESULTS / "figure2.parquet", index=False)
