"""Run notebooks in fresh kernels and store their outputs: refresh.py [NOTEBOOK or FOLDER]..."""

import os
import re
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbdev.clean import nbdev_clean
from project import notebooks

NOT_RUN = re.compile(r"^#\|\s*(eval:\s*false|notest|slow)\s*$", re.MULTILINE)


def refresh(path: Path) -> None:
    """Execute one notebook in place. Cells that nbdev_test skips keep the outputs they have."""
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if NOT_RUN.search(cell.source):
            cell.metadata["tags"] = ["skip-execution"]  # nbdev_clean drops the tag again
    folder = {"metadata": {"path": str(path.parent)}}
    NotebookClient(notebook, record_timing=False, coalesce_streams=True, resources=folder).execute()
    nbformat.write(notebook, path)
    nbdev_clean.__wrapped__(fname=str(path))


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for place in map(Path, sys.argv[1:] or ["nbs"]):
        for path in notebooks(place) if place.is_dir() else [place]:
            start = time.perf_counter()
            refresh(path)
            print(f"{path}: {time.perf_counter() - start:.0f} s")
