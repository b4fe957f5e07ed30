"""Later files, read by the columns of training: one value for a cell in any batch, or a refusal."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from support import codes, read

from schemas.errors import InputError
from tasks.model.drift import DriftCounter, Profile
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.spelling import Spelling, file_spelling
from tasks.model.parsing.values import parse, with_options

TRAINED = {
    "points": ["6.54", "1.3", "9.25"],
    "commas": ["6,54", "1,3", "9,25"],
    "typed": [6.54, 1.3, 9.25],
    "whole": ["4939", "950", "7449"],
    "counts": ["1", "8", "4"],
    "grouped by commas": ["4,939", "1,200,000"],
    "grouped by points": ["4.939", "1.200.000"],
}


def trained(cells):
    return read(pd.DataFrame({"x": cells})).columns["x"]


def scored(column, cells, beside=None, **stated):
    raw = pd.DataFrame({"x": cells, "other": beside})
    return list(parse(raw["x"], column, file_spelling(raw, {"x": column}, Spelling(**stated))).values)


@pytest.mark.parametrize("training", TRAINED)
def test_a_cell_that_reads_two_ways_has_one_value_alone_and_in_any_batch(training):
    column = trained(TRAINED[training])
    for cell in ("2.125", "2,125", "8.000", "45,000"):
        for delimiter in (",", ";"):
            try:
                alone = scored(column, [cell], delimiter=delimiter)
            except InputError:
                continue
            for cells, beside in (([cell, "4.5"], None), ([cell, "4,5"], None), ([cell], "0,5"), ([cell], "0.5")):
                try:
                    assert scored(column, cells, beside, delimiter=delimiter)[:1] == alone
                except InputError as error:
                    assert "--decimal" in str(error)


@pytest.mark.parametrize(
    ("training", "cells", "context", "value"),
    [
        ("points", ["2.125"], {}, 2.125),
        ("typed", ["2.125"], {"delimiter": ";"}, 2.125),
        ("commas", ["2,125"], {}, 2.125),
        ("points", ["2,125", "4,5"], {}, 2.125),
        ("commas", ["2.125", "4.5"], {"delimiter": ","}, 2.125),
        ("commas", ["2.125"], {"decimal": "."}, 2.125),
        ("whole", ["4.500", "950"], {"beside": ["1,25", "2,5"], "delimiter": ";"}, 4500),
        ("whole", ["45,000"], {"beside": ["1,3"], "delimiter": ","}, 45000),
        ("counts", ["8.000"], {"delimiter": ","}, 8),
        ("grouped by points", ["4.500"], {"delimiter": ";"}, 4500),
        ("commas", [2.125, "3,5"], {}, 2.125),
        ("commas", [Decimal("32.218")], {}, 32.218),
    ],
)
def test_the_file_and_the_model_settle_a_cell_that_reads_two_ways(training, cells, context, value):
    assert scored(trained(TRAINED[training]), cells, **context)[0] == value


@pytest.mark.parametrize(
    ("training", "cells", "context"),
    [
        ("whole", ["4.500"], {"delimiter": ";"}),
        ("points", ["2.125"], {"beside": "1,25", "delimiter": ";"}),
        ("points", ["2,125"], {}),
        ("grouped by points", ["2.125"], {"delimiter": ","}),
        ("grouped by commas", ["2,125", "4,5"], {}),
    ],
)
def test_a_doubt_or_a_conflict_names_the_option(training, cells, context):
    with pytest.raises(InputError, match="ambiguous numbers.*--decimal"):
        scored(trained(TRAINED[training]), cells, **context)


def test_later_cells_are_converted_to_the_unit_of_training_or_are_unreadable():
    cells = pd.Series(["500 g", "2", 3.5, "<1 kg", "5 km", "$5", "3B"])
    values, unreadable = parse(cells, trained(["1.5 kg", "2 kg", "3 kg"]))
    assert (values[:4].tolist(), unreadable.tolist()) == ([0.5, 2, 3.5, 1], [4, 5, 6])
    assert parse(pd.Series(["€5", "5 USD"]), trained(["$1", "$2"])).unreadable.tolist() == [0]


def test_a_duration_is_the_same_typed_or_written():
    span = datetime.timedelta(hours=2, minutes=30)
    cells = [span, datetime.time(2, 30), "2h 30m", "150 min", "02:30", str(span), pd.Timedelta(span).isoformat()]
    assert scored(trained(["90 min", "45 min", "30 min"]), cells) == pytest.approx([150] * 7)


def test_a_stand_in_of_training_is_blank_later_and_a_new_one_is_reported():
    table = read(pd.DataFrame({"x": [*range(40), -200, -200, -200]}))
    column = table.columns["x"]
    assert np.isnan(scored(column, [-200, "-200", "-200,0"])).all()
    counter = DriftCounter(Profile.of(column, table.frame["x"], None))
    counter.see(np.array([5.0, 20, 30, -999]))
    assert "sentinel" in codes(counter.findings())


def test_one_and_zero_are_the_levels_true_and_false():
    assert Vocabulary(["False", "True"]).codes(["1", "0", "1.0", "TRUE", "2"]).tolist() == [1, 0, 1, 1, -1]


def test_a_two_digit_year_falls_in_the_century_of_training():
    column = trained(["15/06/1940", "20/01/1999"])
    assert scored(column, ["15/06/55", "15/06/1955"]) == [np.datetime64("1955-06-15")] * 2
    assert scored(with_options(column, last_year=2060), ["15/06/55"]) == [np.datetime64("2055-06-15")]


def test_a_clock_time_is_the_same_with_its_zone_without_it_and_in_utc():
    column, noon = trained(["2024-02-23 14:46:00+09:00"] * 3), np.datetime64("2024-02-01T12:00")
    cells = ["2024-02-01 12:00:00+09:00", "2024-02-01 12:00:00", "2024-02-01T03:00:00Z", pd.Timestamp(noon)]
    assert scored(column, cells) == [noon] * 4
    assert scored(column, [pd.Timestamp("2024-02-01 03:00", tz="UTC")]) == [noon]
    assert scored(column, ["2024-02-01 04:00"], timezone="Europe/Paris") == [noon]


@pytest.mark.parametrize(
    ("training", "cell"),
    [
        (["2024-02-23 14:46"], "2024-02-01 12:00+09:00"),
        (["2024-02-23 14:46"], pd.Timestamp("2024-02-01 12:00+09:00")),
        (["2024-02-23 14:46+09:00", "2024-02-23 14:46-03:00"], "2024-02-01 12:00"),
    ],
)
def test_a_time_whose_zone_cannot_be_told_names_the_option(training, cell):
    with pytest.raises(InputError, match="--timezone"):
        scored(trained(training), [cell])
    assert len(scored(trained(training), [cell], timezone="Asia/Tokyo")) == 1


@pytest.mark.parametrize(
    ("name", "before", "now", "drifted"),
    [
        ("order_month", range(1, 13), 3, False),
        ("Year", [2021, 2022], 2027, False),
        ("when", ["jan", "feb", "March"], "feb", False),
        ("order_month", range(1, 13), 300, True),
        ("visits_per_month", range(1, 13), 3, True),
        ("day_minutes", range(1, 13), 3, True),
    ],
)
def test_a_calendar_column_that_moves_on_is_no_drift(name, before, now, drifted):
    table = read(pd.DataFrame({name: list(before) * 100}))
    column, cells = table.columns[name], table.frame[name]
    vocabulary = Vocabulary(cells.cat.categories) if column.kind == "categorical" else None
    counter = DriftCounter(Profile.of(column, cells, vocabulary))
    counter.see(parse(pd.Series([now] * 300), column).values)
    assert ("drift" in codes(counter.findings())) == drifted
