"""The project's structure: the order of imports, the top of the package, and the pages."""

import ast
import json
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest
from project import notebooks

import textnovelty

ROOT = Path(__file__).parents[1]


def pages(root):
    """Each notebook's cells, by its path under nbs/, in reading order."""
    return {
        path.relative_to(root / "nbs"): json.loads(path.read_text(encoding="utf-8"))["cells"]
        for path in notebooks(root / "nbs")
    }


def modules(root):
    """Each exported module's syntax tree, by its dotted name."""
    return {
        ".".join(path.relative_to(root).with_suffix("").parts): ast.parse(path.read_bytes())
        for path in root.glob("textnovelty/**/[!_]*.py")
    }


def imported(name, tree):
    """The full dotted name of all that a module imports, at its top or inside a function."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports_from_later_notebooks(root):
    order = [
        f"textnovelty.{found[1]}"
        for cells in pages(root).values()
        for cell in cells
        if (found := re.match(r"#\| ?default_exp ([\w.]+)", "".join(cell["source"])))
    ]
    for name, tree in modules(root).items():
        earlier = ("textnovelty.__version__.", *(f"{x}." for x in order[: order.index(name)]))
        for target in imported(name, tree):
            if target.startswith("textnovelty") and not f"{target}.".startswith(earlier):
                yield f"{name} imports {target}"


def imports_of_development_tools(root):
    for name, tree in modules(root).items():
        if any(target.startswith(("nbdev", "fastcore")) for target in imported(name, tree)):
            yield name


def too_many_modules_at_the_top(root):
    if len(top := sorted(path.name for path in root.glob("textnovelty/*.py"))) > 18:
        yield top


def re_exports(root):
    """Modules that define nothing or pass a name on, and subpackages that gather names."""
    for name, tree in modules(root).items():
        nodes = list(ast.walk(tree))
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        aliases = [x for node in nodes if isinstance(node, ast.ImportFrom) for x in node.names]
        yield from (f"{name}: {x.name}" for x in aliases if (x.asname or x.name) not in used)
        if not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes):
            yield name
    yield from (path for path in root.glob("textnovelty/*/**/__init__.py") if path.read_bytes())


def pages_missing_from_the_sidebar(root):
    sidebar = (root / "nbs/sidebar.yml").read_text(encoding="utf-8")
    patterns = re.findall(r"[\w/*]+\.ipynb", sidebar)
    listed = {path for pattern in patterns for path in root.glob(f"nbs/{pattern}")}
    yield from (page for page in pages(root) if root / "nbs" / page not in listed)


def outputs_unfit_to_publish(root):
    """Errors, warnings, progress bars and paths of the author's machine."""
    private = re.compile(r"site-packages|(?<![\w.])/(tmp|home|root|Users|work)/|it/s\]")
    for page, cells in pages(root).items():
        for output in (output for cell in cells for output in cell.get("outputs", [])):
            output.get("data", {}).pop("image/png", None)
            failed = output["output_type"] == "error" or output.get("name") == "stderr"
            if failed or private.search(str(output)):
                yield f"{page}: {str(output)[:200]}"


def figures_without_alt_text(root):
    for page, cells in pages(root).items():
        for cell in cells:
            source = "".join(cell["source"])
            kinds = [kind for output in cell.get("outputs", []) for kind in output.get("data", {})]
            drawn = any(kind.startswith("image/") for kind in kinds)
            described = re.search(r'^#\| fig-alt: "?\w', source, re.MULTILINE)
            bare = cell["cell_type"] == "markdown" and re.search(r"!\[\s*\]\(", source)
            if bare or (drawn and not described):
                yield f"{page}: {source[:60]}"


def notebook(source, *outputs, kind="code"):
    return json.dumps({"cells": [{"cell_type": kind, "source": [source], "outputs": outputs}]})


SOUND = {
    "nbs/sidebar.yml": "contents: [0_a/*.ipynb, 1_b/*.ipynb]",
    "nbs/0_a/02_low.ipynb": notebook("#| default_exp sub.low"),
    "nbs/1_b/01_high.ipynb": notebook("#| default_exp high"),
    "textnovelty/sub/low.py": "def low(): ...",
    "textnovelty/high.py": "from .sub.low import low\ndef high(): low()",
}
LOW, PAGE = "textnovelty/sub/low.py", "nbs/1_b/02_page.ipynb"
FAULTS = {
    imports_from_later_notebooks: [
        {LOW: "def low():\n    from ..high import high"},
        {LOW: "from textnovelty import high"},
        {LOW: "import textnovelty.high"},
    ],
    imports_of_development_tools: [{LOW: "from fastcore.basics import patch"}],
    too_many_modules_at_the_top: [{f"textnovelty/m{i}.py": "" for i in range(18)}],
    re_exports: [
        {"textnovelty/high.py": "from .sub.low import low as low\ndef high(): ..."},
        {"textnovelty/high.py": "from .sub import low\nhigh = low.low"},
        {"textnovelty/sub/__init__.py": "from .low import low"},
    ],
    pages_missing_from_the_sidebar: [{"nbs/2_c/01_page.ipynb": notebook("")}],
    outputs_unfit_to_publish: [
        {PAGE: notebook("", {"output_type": "error"})},
        {PAGE: notebook("", {"output_type": "stream", "name": "stderr"})},
        {PAGE: notebook("", {"output_type": "stream", "text": ["saved in /home/me"]})},
    ],
    figures_without_alt_text: [
        {PAGE: notebook("plot()", {"data": {"image/png": ""}})},
        {PAGE: notebook('#| fig-alt: ""', {"data": {"image/svg+xml": ""}})},
        {PAGE: notebook("![](diagram.svg)", kind="markdown")},
    ],
}


@pytest.mark.parametrize("rule", FAULTS)
def test_the_project_has_no(rule):
    assert list(rule(ROOT)) == []


@pytest.mark.parametrize(("rule", "fault"), [(x, fault) for x in FAULTS for fault in FAULTS[x]])
def test_a_planted_fault_is_found(rule, fault, tmp_path):
    for files, faulty in (SOUND, False), (fault, True):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        assert bool(list(rule(tmp_path))) == faulty


@pytest.mark.parametrize("name", textnovelty.__all__)
def test_public_names_resolve(name):
    assert getattr(textnovelty, name).__name__ == name


def test_the_command_line_starts_without_heavy_imports():
    code = "import sys, textnovelty.cli; print({'torch', 'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
