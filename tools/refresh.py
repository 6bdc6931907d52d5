"""Run notebooks in fresh kernels and store their outputs: python tools/refresh.py nbs/*.ipynb"""

import os
import re
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbdev.clean import nbdev_clean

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
    for name in sys.argv[1:]:
        start = time.perf_counter()
        refresh(Path(name))
        print(f"{name}: {time.perf_counter() - start:.0f} s")
