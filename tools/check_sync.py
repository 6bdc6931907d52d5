"""Fail unless the package is what the notebooks export, and the notebooks are clean."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from project import notebooks

ROOT = Path.cwd()


def sources(root: Path) -> dict[Path, bytes]:
    files = [*notebooks(root / "nbs"), *root.glob("textnovelty/**/*.py")]
    return {file.relative_to(root): file.read_bytes() for file in files}


with tempfile.TemporaryDirectory() as scratch:
    copy, present = Path(scratch), sources(ROOT)
    shutil.copy(ROOT / "settings.ini", copy)
    for name, content in present.items():
        if name.suffix == ".ipynb" or name == Path("textnovelty/__init__.py"):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(content)
    for command in ("nbdev_clean", "nbdev_export"):
        subprocess.run([Path(sys.executable).with_name(command)], cwd=copy, check=True)
    expected = sources(copy)

if stale := sorted(str(x) for x in {*present, *expected} if present.get(x) != expected.get(x)):
    sys.exit(f"Out of step with the notebooks: {', '.join(stale)}. Run `make export`.")
print(f"{len(present)} notebooks and modules are in step.")
