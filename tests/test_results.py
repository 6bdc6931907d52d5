"""What the stored results are meant to show."""

from pathlib import Path

import pandas as pd
import pytest

RESULTS = Path(__file__).parents[1] / "nbs/results"


@pytest.mark.xfail(strict=True, reason="the default model is at 11.3% with near duplicates grouped")
def test_short_complaints_bear_under_twice_the_rate():
    rows = pd.read_csv(RESULTS / "false_alarms.csv").query("corpus == 'complaints'")
    assert (rows.shortest_tenth < 0.1).all()
