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
sys.modules.update(nbdev=None, fastcore=None, IPython=None, distributed=None)
import textnovelty.cli
assert textnovelty.__file__.startswith(sys.argv.pop(1)), textnovelty.__file__
textnovelty.cli.main()
"""


def require_every_file(root: Path, site: Path) -> None:
    """Exit unless each module and data file of the package in `root` is installed in `site`."""
    files = [x.relative_to(root) for x in root.glob("textnovelty/**/[!.]*.*")]
    missing = [x for x in files if "__pycache__" not in x.parts and not (site / x).exists()]
    if missing:
        sys.exit(f"The wheel lacks {', '.join(x.as_posix() for x in missing)}")


def main() -> None:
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
        require_every_file(root, site)
        python("-c", USE, site, "evaluate", "--model", "lexical", "--out", "report")
        assert (site / "bin/textnovelty").is_file() and (folder / "report/report.html").is_file()
        print(f"{wheel.name} installs and writes a report.")


if __name__ == "__main__":
    main()
