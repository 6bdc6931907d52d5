"""Dates as people and programs write them."""

import datetime

import pandas as pd
import pytest

from textnovelty import DataWarning, InputError
from textnovelty.files.dates import read_dates

DAYS = pd.date_range("2024-02-20 15:05", periods=30).as_unit("s")
WITH_TIME = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.000Z",
    "%Y/%m/%d %H:%M",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%m/%d/%y, %I:%M %p EST",
    "%d.%m.%y %H:%M",
    "%a %d-%m-%Y %H:%M CEST",
    "%b %d, %Y at %I:%M %p",
    "%a, %d %b %Y %H:%M:%S +0000",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a %b %d %H:%M:%S CET %Y",
    "%d-%b-%Y %H:%M:%S.00",
    "%d/%b/%y %I:%M %p",
]
WITHOUT_TIME = ["%Y%m%d", "%d %B %Y", "%d-%b-%y", " %d. %m. %Y ", "%Y.%m.%d", "%b %d, %y"]


@pytest.mark.parametrize("form", WITH_TIME + WITHOUT_TIME)
def test_a_form_is_read(form):
    expected = DAYS if form in WITH_TIME else DAYS.normalize()
    assert read_dates(DAYS.strftime(form)).tolist() == expected.tolist()


def test_cells_that_are_dates_already_are_kept():
    cells = [datetime.date(2024, 3, 4), datetime.datetime(2024, 3, 4), pd.Timestamp("2024-03-04")]
    assert set(read_dates(cells, "dmy")) == {pd.Timestamp("2024-03-04")}


@pytest.mark.parametrize("count", [45355.5, "45355.5", 1709553600, "1709553600000"])
def test_a_count_is_read_with_a_note(count):
    with pytest.warns(DataWarning, match="Read the numbers"):
        assert read_dates([count])[0] == pd.Timestamp("2024-03-04 12:00")


def test_offsets_are_converted():
    cells = ["2024-03-04T12:00+02:00", "2024-03-04 05:00 -0500", "4 Mar 2024 11:00 GMT+1"]
    assert set(read_dates(cells)) == {pd.Timestamp("2024-03-04 10:00")}


@pytest.mark.parametrize(
    ("form", "order"), [("%d/%m/%Y", "dmy"), ("%m.%d.%Y", "mdy"), ("%y-%m-%d", "ymd")]
)
def test_an_open_order_is_a_question(form, order):
    days = pd.date_range("2024-03-01", periods=12)
    with pytest.raises(InputError, match=f"--date-order {order}"):
        read_dates(days.strftime(form))
    assert read_dates(days.strftime(form), order).tolist() == days.tolist()


def test_no_question_where_the_order_makes_no_difference():
    assert read_dates(["04/04/2024", "2024-03-05"]).dt.day.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("cells", "order", "said"),
    [
        (["13/04/2024", "04/13/2024"], None, "change places"),
        (["13/04/2024", "01/04/2024"], "mdy", "does not fit '13/04/2024'"),
        (["13/04/2024"], "ymd", "does not fit"),
        (["2024-03-04"], "european", "Choose from 'dmy'"),
        (["web", "app", "2024-03-04"], None, "found 'web'"),
        (["1", "2", "2001"], None, "found '1'"),
        (["45/45/2024"], None, "found '45/45/2024'"),
        (["", None], None, "only blanks"),
        ([], None, "only blanks"),
    ],
)
def test_what_is_refused(cells, order, said):
    with pytest.raises(InputError, match=said):
        read_dates(cells, order)


@pytest.mark.parametrize("cell", ["", None, "n/a", "today", "10:30", "4 March", "31/02/2024", 7])
def test_a_cell_without_a_date_is_counted_and_never_completed(cell):
    with pytest.warns(DataWarning, match="no date in 1 of the 3"):
        times = read_dates(["25/03/2024", cell, "01/04/2024"])
    assert times.isna().tolist() == [False, True, False] and times[2].month == 4
