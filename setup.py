"""Package metadata lives in settings.ini, which nbdev reads too."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_namespace_packages, setup

parser = ConfigParser(interpolation=None)
parser.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    version=settings["version"],
    description=settings["description"],
    python_requires=">=" + settings["min_python"],
    install_requires=settings["requirements"].split(),
    extras_require={"cluster": settings["cluster_requirements"].split()},
    packages=find_namespace_packages(include=["textnovelty*"], exclude=["*__pycache__"]),
    package_data={"textnovelty": settings["package_data"].split()},
    entry_points={
        "console_scripts": settings["console_scripts"].split(),
        "nbdev": ["textnovelty=textnovelty._modidx:d"],
    },
)
