"""Skips what needs a real corpus or a GPU, naming what is missing."""

import os
from pathlib import Path

import pytest


def pytest_runtest_setup(item):
    for mark in item.iter_markers("corpus"):
        root = os.environ.get("TEXTNOVELTY_DATA")
        if not root or not Path(root, mark.args[0]).is_dir():
            pytest.skip(f"needs the corpus {mark.args[0]} under TEXTNOVELTY_DATA")
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
