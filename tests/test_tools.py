"""Each check in tools/ passes on a small sound project, and fails on a fault in a subfolder."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from build_site import keep_code_out_of_search
from check_wheel import require_every_file
from nbformat.v4 import new_code_cell, new_notebook

ROOT = Path(__file__).parents[1]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_notebook(path, *sources):
    write(path, nbformat.writes(new_notebook(cells=[new_code_cell(x) for x in sources])))


def run(tool, folder, *arguments):
    """What a tool complains of, or None if it passes."""
    command = [sys.executable, ROOT / "tools" / tool, *arguments]
    env = os.environ | {"PYTHONPATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else None


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "settings.ini", tmp_path)
    write(tmp_path / "textnovelty/__init__.py", '__version__ = "0"\n')
    write_notebook(tmp_path / "nbs/0_a/01_low.ipynb", "#| default_exp sub.low", "#| export\nx = 1")
    return tmp_path


def test_check_sync_finds_stale_and_orphaned_modules_and_unclean_notebooks(project):
    for command in "nbdev_clean", "nbdev_export":
        subprocess.run([Path(sys.executable).with_name(command)], cwd=project, check=True)
    assert run("check_sync.py", project) is None
    write(project / "textnovelty/sub/low.py", "x = 2")
    write(project / "textnovelty/sub/orphan.py")
    unclean = new_notebook(cells=[new_code_cell("1", execution_count=7)])
    write(project / "nbs/0_a/02_unclean.ipynb", nbformat.writes(unclean))
    complaint = run("check_sync.py", project)
    assert all(name in complaint for name in ["low.py", "orphan.py", "02_unclean.ipynb"])


@pytest.mark.parametrize("tool", ["refresh.py", "measure_coverage.py"])
def test_a_failing_notebook_stops_the_tools_that_run_it(project, tool):
    write(project / "pyproject.toml")
    write(project / "textnovelty/sub/low.py", "x = 1")
    write(project / "nbs/0_a/beside.txt", "planted")
    cells = (
        "#| default_exp sub.low",
        "#| export\nx = 1",
        "raise OSError(open('beside.txt').read() * 2 * x)",
    )
    write_notebook(project / "nbs/0_a/01_low.ipynb", *cells)
    assert "plantedplanted" in run(tool, project)


@pytest.mark.parametrize("tool", ["check_sync.py", "check_site.py", "check_browser.py"])
def test_a_check_does_not_pass_on_nothing(tmp_path, tool):
    assert "has no" in run(tool, tmp_path, ".")


@pytest.mark.parametrize(
    "fault",
    [
        '<a href="index.html">',  # it is one folder up
        '<a href="../index.html#nowhere">',
        '<img src="missing.svg">',
        '<script src="https://example.org/x.js"></script>',
    ],
)
def test_check_site_finds_dead_links_and_the_network(tmp_path, fault):
    write(tmp_path / "index.html", '<a id="top" href="a/page.html">')
    write(tmp_path / "a/page.html", '<a href="../index.html#top"><a href="/index.html">')
    assert run("check_site.py", tmp_path, ".") is None
    write(tmp_path / "a/page.html", fault)
    assert "page.html" in run("check_site.py", tmp_path, ".")


@pytest.mark.parametrize("name", ["sub/low.py", "sub/table.csv"])
def test_check_wheel_finds_a_file_left_out(project, name):
    shutil.copytree(project / "textnovelty", project / "site/textnovelty")
    require_every_file(project, project / "site")
    write(project / "textnovelty" / name)
    with pytest.raises(SystemExit, match=name):
        require_every_file(project, project / "site")


def test_the_search_index_keeps_prose_and_drops_code(tmp_path):
    cell = '<div class="sourceCode cell-code"><pre><span>a</span> &lt; b &amp; c</pre></div>'
    write(tmp_path / "a/page.html", cell)
    entry = {"href": "a/page.html#part", "text": "Prose.\na &lt; b & c\nMore."}
    write(tmp_path / "search.json", json.dumps([entry]))
    keep_code_out_of_search(tmp_path)
    assert json.loads((tmp_path / "search.json").read_bytes())[0]["text"] == "Prose.\n\nMore."


WIDE = '<p style="width: 500px">Wide</p>'
LIGHTBOX = '<a class="lightbox" href="#"><img alt=Dot width=9 height=9></a>'
ENLARGED = '<div class="gslide current"><img width=300 height=9></div>'
PAGES = {
    f'<div style="overflow: auto; background-attachment: local">{WIDE}</div>': None,
    WIDE: "508 px wide",
    f'<div style="overflow: hidden">{WIDE}</div>': "is cut off",
    f'<div style="overflow: auto">{WIDE}</div>': "scrolls with no cue",
    "<img alt=Dot width=9 height=9>": "does not enlarge",
    '<a href="#"><img width=9 height=9></a>': "has no alt text",
    f"{LIGHTBOX}</main>{ENLARGED}": "leaves the figure small",
}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_check_browser_finds_what_a_phone_cannot_show(tmp_path):
    search = """<div id="quarto-search"><button>Search</button></div><input class="aa-Input">
        <a class="search-result-link" href="install.html?q=x#part">The same for any query</a>"""
    write(tmp_path / "index.html", search)
    for number, page in enumerate(PAGES):
        write(tmp_path / f"a/{number}.html", f"<main>{page}</main>")
    complaints = run("check_browser.py", tmp_path, ".").splitlines()
    for number, expected in enumerate(PAGES.values()):
        found = [line for line in complaints if line.startswith(f"a/{number}.html")]
        assert [expected in line for line in found] == [True] * bool(expected)
    assert 'a search for "file size" finds install.html, not limits.html' in complaints
    assert not [line for line in complaints if 'for "install"' in line]
