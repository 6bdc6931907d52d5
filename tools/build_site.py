"""Build README.md and the site in _docs from the notebooks. Needs Quarto."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

if not shutil.which("quarto"):  # or nbdev would try to install it with sudo
    sys.exit("Install Quarto first: https://quarto.org")
shutil.rmtree(ROOT / "_proc", ignore_errors=True)
(ROOT / "nbs/index.ipynb").touch()  # nbdev remakes the README only from a newer notebook
subprocess.run([Path(sys.executable).with_name("nbdev_docs")], cwd=ROOT, check=True)

# Quarto adds these scripts, from a CDN, to any page with a table. Only widgets need them.
WIDGET_SCRIPTS = re.compile(
    r'<script src="https://[^"]*(require|jquery|polyfill)[^>]*></script>|<script[^>]*>define\(.jquery.*?</script>'
)
for page in ROOT.glob("_docs/*.html"):
    page.write_text(WIDGET_SCRIPTS.sub("", page.read_text(encoding="utf-8")), encoding="utf-8")
