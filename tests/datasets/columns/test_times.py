"""Groups keep their spelling, and times their order."""

import re

import numpy as np
import pandas as pd
import pytest

from priorbench.datasets import from_memory, memory_like, read_like
from priorbench.datasets.columns.aside import name_groups
from priorbench.datasets.columns.times import in_time_order
from priorbench.datasets.formats.options import Options
from priorbench.errors import InputError


def table(cells):
    return "x;y;t\n" + "".join(f"{row / 2};{'ab'[row % 2]};{cell}\n" for row, cell in enumerate(cells))


def ascends(dataset):
    times = in_time_order(dataset, "t").aside["t"]
    return (times[1:] > times[:-1]).all()


@pytest.mark.parametrize(
    "cells",
    [
        ["11.2023", "12.2023", "01.2024"],
        ["11.2019", "1.202", "1.2021"],
        ["112023", "122023", "012024"],
        ["112023", "12024", "22024"],
        ["2024.1", "2024.9", "2024.10", "2024.12"],
        ["2023.12", "2024.01", "2024.10"],
        ["2023.75", "2024", "2024.25", "2024.5"],
        ["201112", "201201", "201202"],
        ["Q4 2023", "Q1 2024"],
        ["2024-W9", "2024-W10"],
        ["2024-9", "2024-10", "2024-52"],
        ["31-12-2014 11.35", "24-02-2015 9.05", "24-02-2015 11.35"],
        ["12/31/99", "1/13/00"],
        ["Sat Dec 30 10:00:00 +0000 2017", "Mon Jan 01 09:00:00 +0000 2018"],
        ["2023年12月1日", "2024年1月5日"],
        ["0.50", "2.25", "10.00"],
        ["1700000000123456", "1700000000123457"],
    ],
)
def test_times_are_put_in_order(read, cells):
    assert ascends(read(table(cells), aside="t"))


@pytest.mark.parametrize(
    ("cells", "date_format"),
    [
        (["23/01/28", "23/02/05", "24/01/03"], "%y/%m/%d"),
        (["28.01.23", "05.02.23", "03.01.24"], "%d.%m.%y"),
        (["2/1/2024 9:30 PM", "1/2/2024 9:30 AM"], "%d/%m/%Y %I:%M %p"),
        (["31122023", "1012024"], "%d%m%Y"),
        (["311223", "010124"], "%d%m%y"),
        (["2024.8", "2024.9", "2024.11"], "%Y.%m"),
        (["202312", "20241"], "%Y%m"),
        (["12.23", "01.24"], "%m.%y"),
        (["Dec-23", "Jan-24"], "%b-%y"),
    ],
)
def test_an_unclear_time_is_refused_with_a_format_that_works(read, cells, date_format):
    with pytest.raises(InputError, match=re.escape(f'date_format="{date_format}"')):
        ascends(read(table(cells), aside="t"))
    assert ascends(read(table(cells), aside="t", date_format=date_format))


def test_months_stored_as_numbers_have_lost_october():
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "t": [2024.10, 2024.11, 2024.9], "y": list("aba")})
    with pytest.raises(InputError, match=r'no month 10.*numeric=\["t"\]'):
        ascends(from_memory(frame, "y", name="months", aside=["t"], date_format="%Y.%m"))
    assert ascends(from_memory(frame, "y", name="months", aside=["t"], numeric=["t"]))


@pytest.mark.parametrize(("date_format", "message"), [("%d/%m/%Y", "'May', which does not fit"), ("%Q", "no format")])
def test_a_wrong_format_is_named(read, date_format, message):
    with pytest.raises(InputError, match=message):
        ascends(read(table(["1/2/2024", "May"]), aside="t", date_format=date_format))


@pytest.mark.parametrize("cells", [["2024.1", "2024.10"], ["007", "7"], ["NA", "EU"], ["02134", "10001"]])
def test_groups_keep_their_spelling(read, tmp_path, cells):
    dataset = read(table(cells), aside="t")
    assert dataset.aside["t"].tolist() == cells
    written = read_like(tmp_path / "data.csv", dataset.schema, raw_aside=True).aside["t"]
    assert name_groups("t", written, Options(), []).tolist() == cells


@pytest.mark.parametrize(
    ("cells", "names", "codes"),
    [
        (["1/13/2024", "1/2/2024", "2024-01-02 00:00:00"], ["2024-01-02", "2024-01-13"], [1, 0, 0]),
        (["01.2024", "12.2023", "NA"], ["12.2023", "01.2024"], [1, 0, -1]),
        (["10", "9", "9.0", "9"], ["9", "10"], [1, 0, 0, 0]),
        (["south", "NA", "", "South", "South"], ["South", "NA"], [0, 1, -1, 0, 0]),
        (["", ""], [], [-1, -1]),
    ],
)
def test_groups_are_named_and_ordered_over_all_files(cells, names, codes):
    groups = name_groups("t", np.array(cells), Options(), [])
    assert (list(groups.categories), groups.codes.tolist()) == (names, codes)


def test_the_advice_on_merged_groups_keeps_them_apart(read):
    text = table(["aB", "Ab"])
    assert 'categorical=["t"] keeps them apart' in read(text, aside="t").notes[-1]
    assert read(text, aside="t", categorical=["t"]).aside["t"].tolist() == ["aB", "Ab"]


def test_dates_in_memory_are_written_as_in_a_file(read):
    frame = pd.DataFrame({"x": [1.5, 2.5], "t": pd.to_datetime(["2024-01-02", None])})
    rows = memory_like(frame, read(table("pq"), aside="t").schema, raw_aside=True)
    assert rows.aside["t"].tolist() == ["2024-01-02", ""]
