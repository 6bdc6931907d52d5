"""The project's structure: imports run downward, and the public names exist and load lazily."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import textnovelty

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "nbs").glob("*.ipynb"))
NUMBERS = {
    found[1]: path.name.split("_")[0]
    for path in NOTEBOOKS
    if (found := re.search(r"#\| ?default_exp (\w+)", path.read_text(encoding="utf-8")))
}


def imported(module):
    for node in ast.walk(
        ast.parse((ROOT / f"textnovelty/{module}.py").read_text(encoding="utf-8"))
    ):
        if isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, ["textnovelty" * bool(node.level), node.module]))
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("module", NUMBERS)
def test_a_module_imports_only_from_lower_numbers(module):
    ours = {name.split(".")[1] for name in imported(module) if name.startswith("textnovelty.")}
    assert {x for x in ours - {"__version__"} if NUMBERS[x] >= NUMBERS[module]} == set()
    assert not [name for name in imported(module) if name.startswith(("nbdev", "fastcore"))]


@pytest.mark.parametrize("name", textnovelty.__all__)
def test_public_names_resolve(name):
    assert getattr(textnovelty, name).__name__ == name


def test_the_command_line_starts_without_heavy_imports():
    code = "import sys, textnovelty.cli; print({'torch', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_stored_outputs_are_fit_to_publish(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        assert output["output_type"] != "error"
        assert output.get("name") != "stderr", output["text"]
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"site-packages|(?<![\w.])/(tmp|home|root|Users)/|it/s\]", str(output))


def test_every_page_is_in_the_sidebar():
    listed = re.findall(r"\w+\.ipynb", (ROOT / "nbs/sidebar.yml").read_text(encoding="utf-8"))
    assert sorted(listed) == [path.name for path in NOTEBOOKS]
