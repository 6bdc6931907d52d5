"""The README's headline figures are those of the stored results."""

import re
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]


def words(markdown):
    return re.findall(r"\d+(?:\.\d+)?|[A-Za-z]+", re.sub(r"\]\([^)]*\)", "", markdown))


def test_the_readme_gives_the_stored_results(monkeypatch):
    monkeypatch.chdir(ROOT / "nbs")
    cells = nbformat.read("index.ipynb", as_version=4).cells
    [last] = [n for n, cell in enumerate(cells) if "headlines = " in cell.source]
    names = {}
    for cell in cells[last - 1 : last + 1]:  # the imports, and the cell that writes the headlines
        exec(cell.source, names)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    expected, found = (" ".join(words(text)) for text in (names["headlines"], readme))
    assert expected in found, "Run tools/refresh.py on nbs/index.ipynb, and then `make docs`."
