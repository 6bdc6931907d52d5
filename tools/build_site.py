"""Build README.md and the site in _docs from the notebooks. Needs Quarto.

nbdev would show only the signature of an exported cell. Here the code is the subject, so nbdev is
run on a copy of the notebooks in which those cells are ordinary ones.
"""

import html
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

ROOT = Path.cwd()
EXPORT, NOT_RUN = "#| export\n", "#| eval: false\n"
# Quarto adds these scripts, from a CDN, to any page with a table. Only widgets need them.
WIDGET_SCRIPTS = re.compile(
    r'<script src="https://[^"]*(require|jquery|polyfill)[^>]*></script>'
    r"|<script[^>]*>define\(.jquery.*?</script>"
)
CODE_CELL = re.compile(r'<div class="sourceCode cell-code".*?</pre>', re.DOTALL)


def show_source(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if cell.source.startswith(EXPORT):
            code = cell.source.removeprefix(EXPORT).removeprefix(NOT_RUN)
            look = "#| hide\n" if re.match(r"(import|from) ", code) else "#| classes: exported\n"
            cell.source = look + NOT_RUN + code
    nbformat.write(notebook, path)


def keep_code_out_of_search(site: Path) -> None:
    """Or a search for a name would find the code that uses it before the page that explains it."""
    index = site / "search.json"
    entries = json.loads(index.read_text(encoding="utf-8"))
    for entry in entries:
        page = (site / entry["href"].partition("#")[0]).read_text(encoding="utf-8")
        cells = [html.unescape(re.sub("<[^>]*>", "", x)).strip() for x in CODE_CELL.findall(page)]
        for code in sorted(cells, key=len, reverse=True):
            indexed = re.escape(code.replace("<", "&lt;").replace(">", "&gt;"))
            entry["text"] = re.sub(rf"(?m)^{indexed}$", "", entry["text"])
    index.write_text(json.dumps(entries), encoding="utf-8")


def main() -> None:
    if not shutil.which("quarto"):  # or nbdev would try to install it with sudo
        sys.exit("Install Quarto first: https://quarto.org")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        shutil.copy(ROOT / "settings.ini", copy)
        shutil.copytree(ROOT / "nbs", copy / "nbs", ignore=shutil.ignore_patterns(".*"))
        for path in copy.glob("nbs/**/*.ipynb"):
            show_source(path)
        subprocess.run([Path(sys.executable).with_name("nbdev_docs")], cwd=copy, check=True)
        for page in copy.glob("_docs/**/*.html"):
            page.write_text(
                WIDGET_SCRIPTS.sub("", page.read_text(encoding="utf-8")), encoding="utf-8"
            )
        keep_code_out_of_search(copy / "_docs")
        shutil.rmtree(ROOT / "_docs", ignore_errors=True)
        shutil.move(copy / "_docs", ROOT)
        shutil.copy(copy / "README.md", ROOT)


if __name__ == "__main__":
    main()
