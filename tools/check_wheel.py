"""Build the wheel from an sdist, install it outside the checkout, and evaluate the sample with it.

The dependencies are borrowed from this environment, with the development tools made unimportable.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

USE = """
import sys
from importlib.resources import files
sys.modules.update(nbdev=None, fastcore=None, IPython=None, distributed=None)
import textnovelty.cli
assert textnovelty.__file__.startswith(sys.argv.pop(1)), textnovelty.__file__
assert files("textnovelty").joinpath("py.typed").is_file()
textnovelty.cli.main()
"""

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch).resolve()
    site, root = folder / "site", Path.cwd()

    def python(*arguments: object) -> None:
        command, env = (
            [sys.executable, *map(str, arguments)],
            os.environ | {"PYTHONPATH": str(site)},
        )
        subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)

    python("-m", "build", "--quiet", "--outdir", folder, root)
    (wheel,) = folder.glob("*.whl")
    python("-m", "pip", "install", "--quiet", "--no-deps", "--target", site, wheel)
    modules = [path.relative_to(root) for path in root.glob("textnovelty/**/*.py")]
    if missing := [str(module) for module in modules if not (site / module).is_file()]:
        sys.exit(f"{wheel.name} lacks {', '.join(missing)}")
    python("-c", USE, site, "evaluate", "--model", "lexical", "--out", "report")
    assert (site / "bin/textnovelty").is_file() and (folder / "report/report.html").is_file()
    print(f"{wheel.name} installs and writes a report.")
