"""Skips what needs a real corpus or a GPU, naming what is missing, and runs commands."""

import os
from pathlib import Path

import pytest

from textnovelty.cli import main


def pytest_runtest_setup(item):
    for mark in item.iter_markers("corpus"):
        root = os.environ.get("TEXTNOVELTY_DATA")
        if not root or not Path(root, mark.args[0]).is_dir():
            pytest.skip(f"needs the corpus {mark.args[0]} under TEXTNOVELTY_DATA")
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture
def run_command(capsys):
    """Runs a command line, checks its exit status, and returns what it printed."""

    def run(line, status=0):
        capsys.readouterr()
        result, said = main(line.split()), capsys.readouterr()
        assert result == status, said.err
        return said

    return run
