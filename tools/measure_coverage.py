"""Coverage of the package under the notebooks and pytest together.

A notebook runs its own copy of what it exports. So each is turned into a script that imports its
module in place of those cells. Compiled kernels never run as Python, and are left out.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from project import notebooks

ROOT = Path.cwd()
NOT_RUN = re.compile(r"^#\|\s*(export|eval:\s*false|notest|slow)\s*$", re.MULTILINE)
IMPORT = """import textnovelty.{0} as _module
globals().update({{k: v for k, v in vars(_module).items() if not k.startswith("__")}})"""


def as_script(notebook: Path) -> str:
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    modules = re.findall(r"^#\| ?default_exp ([\w.]+)", "\n".join(sources), re.MULTILINE)
    kept = [source for source in sources if not NOT_RUN.search(source)]
    return "\n".join([*map(IMPORT.format, modules), *kept])


with tempfile.TemporaryDirectory() as scratch:
    settings = {"COVERAGE_FILE": f"{scratch}/data", "COVERAGE_RCFILE": str(ROOT / "pyproject.toml")}

    def coverage(*arguments: str, quiet: bool = False) -> None:
        command, env = [sys.executable, "-m", "coverage", *arguments], os.environ | settings
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL if quiet else None)

    script = Path(scratch, "notebooks.py")
    scripts = [(str(path.parent), as_script(path)) for path in notebooks(ROOT / "nbs")]
    script.write_text(
        "import os\nfrom IPython import InteractiveShell\nshell = InteractiveShell.instance()\n"
        "shell.enable_gui = lambda gui=None: None\n"
        f"for folder, code in {scripts!r}:\n"
        "    os.chdir(folder)\n    shell.reset()\n    shell.run_cell(code).raise_error()\n",
        encoding="utf-8",
    )
    coverage("run", str(script), quiet=True)
    coverage("run", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile")
    coverage("combine", "-q")
    coverage("report", "--skip-covered", "--show-missing")
