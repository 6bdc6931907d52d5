"""What the tools share. Each of them is run from the project's root."""

from pathlib import Path


def notebooks(folder: Path) -> list[Path]:
    """The notebooks in `folder` and below it, in reading order, without Jupyter's checkpoints."""
    found = sorted(x for x in folder.rglob("*.ipynb") if ".ipynb_checkpoints" not in x.parts)
    if not found:  # or a check would pass with nothing to check
        raise SystemExit(f"{folder} has no notebooks. Run this from the project's root.")
    return found
