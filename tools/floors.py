"""Print the oldest releases that settings.ini accepts, as pins for pip.

Packages named as arguments are left unpinned.
"""

import sys
from configparser import ConfigParser
from pathlib import Path

parser = ConfigParser(interpolation=None)
parser.read(Path(__file__).parents[1] / "settings.ini", encoding="utf-8")
for key in ("requirements", "cluster_requirements"):
    for requirement in parser["DEFAULT"][key].split():
        name, floor = requirement.split(">=")
        print(name if name in sys.argv[1:] else f"{name}=={floor}")
