"""From cells to typed columns, in training."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from support import codes, read, train

import foldwise
from schemas.errors import InputError

N = np.arange(1, 41)


def read_cells(cells, name="x", **options):
    return read(pd.DataFrame({name: cells}), **options)


def spelt(form, numbers=N):
    return [form.format(number) for number in numbers]


def said(table):
    return "; ".join(table.reading.notes)


def checked(target, **options):
    return foldwise.check(pd.DataFrame({"x": np.sin(np.arange(len(target))), "y": target}), "y", **options)


QUANTITIES = {
    "economy": (spelt("{}.4 kmpl"), N + 0.4, "kmpl"),
    "attached": (spelt("{}.37kg"), N + 0.37, "kg"),
    "engine": (spelt("1{:03} CC"), N + 1000, "ml"),
    "superscript": (spelt("{},5 m²"), N + 0.5, "m2"),
    "grouped": (spelt("{},000 kms") + ["1,200,000 kms"], [*N * 1000, 1.2e6], "km"),
    "unknown unit": (spelt("{} reviews") + ["1 review"], [*N, 1], "review"),
    "few sizes": (["4GB", "8GB", "16GB", "1TB"] * 5, [4, 8, 16, 1024] * 5, "gb"),
    "converted": (spelt("{} kg") + ["500 g", "10lbs"], [*N, 0.5, 4.5359237], "kg"),
    "metres": (spelt("1.{:02}m") + ["170 cm"], [*1 + N / 100, 1.7], "m"),
    "feet": (["5'7\"", "6'0\"", "5'11", "6 ft 2 in", "254cm"], [67, 72, 71, 74, 100], "in"),
    "money": (["€95.5M", "€500K", "€0", "€8.2M"], [95.5e6, 5e5, 0, 8.2e6], "€"),
    "rupees": (["Rs. 5.5 Lakh", "Rs.500", "₹1.2 Crore", "₹4,50,000"], [5.5e5, 500, 1.2e7, 4.5e5], "₹"),
    "signs": (["-$5", "$-6", "($7.50)", "$(8)", "9 USD"], [-5, -6, -7.5, -8, 9], "$"),
    "sizes": (spelt("{}M") + ["201k", "8.7M"], [*N * 1e6, 201e3, 8.7e6], ""),
    "small letters": (spelt("{}k") + ["1.5m", "2b", "70"], [*N * 1e3, 1.5e6, 2e9, 70], ""),
    "installs": (spelt("{:,}+", [1, 5, *5 * 10 ** N[:9], 1000]), [1, 5, *5 * 10 ** N[:9], 1000], ""),
    "a few thousands": (spelt("{}") + ["1.6K"], [*N, 1600], ""),
    "dollars": (["$1,250", "$12,000"], [1250, 12000], "$"),
    "ten thousands": (spelt("{}万") + ["1.2亿"], [*N * 1e4, 1.2e8], ""),
    "square metres": (spelt("{}.5平米") + ["90㎡"], [*N + 0.5, 90], "m2"),
    "named price": (spelt("单价{}000元/平米"), N * 1000, "元/平米"),
    "bounds": (spelt("{}.5") + ["<1.8", "> 42", "≤0.5"] * 3, [*N + 0.5, *[1.8, 42, 0.5] * 3], ""),
    "years": (["< 1 year", "2 years", "10+ years", "6 months"] * 3, [1, 2, 10, 0.5] * 3, "year"),
    "bonus": (spelt("{}+2", N + 40) + ["60"], [*N + 42, 60], ""),
    "percent": (["12%", "7.5 %", "-1%"], [0.12, 0.075, -0.01], ""),
    "durations": (["2h 50m", "19h", "5m", "1h 5m", "1 day, 2:00:00"], [10200, 68400, 300, 3900, 93600], "s"),
    "intervals": (["1 day 02:00:00", "-1 days +23:00:00", "PT2H50M", "00:00:01.5"], [93600, -3600, 10200, 1.5], "s"),
    "race times": (["45:10", "59:30", "1:02:10"], [2710, 3570, 3730], "s"),
    "times of day": (
        ["20:30:00", "08:15", "12:30 AM", "1:45 pm"] + spelt("00:{:02}"),
        [20.5, 8.25, 0.5, 13.75, *N / 60],
        "h",
    ),
    "dotted times": (spelt("{:02}.00.00", range(24)), range(24), "h"),
    "typed times": ([datetime.time(hour, 30) for hour in range(24)], np.arange(24) + 0.5, "h"),
    "typed durations": (pd.to_timedelta(N, unit="min"), N * 60, "s"),
    "typed among text": ([2.125, Decimal("32.218"), "3,5", "1.250,5", 4], [2.125, 32.218, 3.5, 1250.5, 4], ""),
}


@pytest.mark.parametrize("kind", QUANTITIES)
def test_a_quantity_is_read_as_its_number(kind):
    cells, numbers, unit = QUANTITIES[kind]
    table = read_cells(cells)
    assert (table.columns["x"].kind, table.columns["x"].unit, table.unreadable) == ("numeric", unit, [])
    np.testing.assert_allclose(table.frame["x"], numbers)
    assert not unit or f"the unit {unit!r}" in said(table)


@pytest.mark.parametrize(
    "cells",
    [
        ["4WD", "2WD", "6WD"],
        ["1B", "2B", "3B"],
        spelt("{}B"),
        ["3G", "4G", "5G"],
        spelt("V{}"),
        spelt("{}th"),
        spelt("{}.jpg"),
        ["20/20", "20/40", "20/200"],
        spelt("Store {}"),
        [f"{row}{seat}" for row in N for seat in "ABCK"],
        ["<=50K", ">50K"],
        ["0", "1", "2", "3+"],
        ["18-24", "25-34", "35-44", "65+"],
        ["36 months", "60 months"],
        ["720p", "1080p", "2160p"],
        ["1 poor", "2 fair", "3 good"],
        ["3+4", "4+3", "3+3"],
        [f"{rooms}室{halls}厅" for rooms in range(1, 7) for halls in range(3)],
        spelt("{}.01", range(200, 300)) + ["V45", "E885"],
        ["1", "2", "3", "1,2", "1,3", "2,3", "1,10"],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_and_labels_stay_levels(cells):
    assert read_cells(cells * 4).frame["x"].tolist() == cells * 4


def test_a_choice_of_answers_does_not_make_the_file_one_of_decimal_commas(tmp_path):
    answers = ["1", "2", "3", "1,2", "1,3", "2,3", "4", "1,4"] * 5
    pd.DataFrame({"channels": answers, "income": spelt("{},000")}).to_csv(path := tmp_path / "t.csv", index=False)
    assert read(path).frame["income"].tolist() == list(N * 1000)
    assert read_cells(["1,2", "1,4", "1,6", "2", "2,5"]).frame["x"].tolist() == [1.2, 1.4, 1.6, 2, 2.5]


def test_units_that_cannot_be_converted_are_kept_apart():
    few = read_cells(spelt("{} kmpl") + ["26.6 km/kg"] * 3)
    assert few.frame["x"].isna().sum() == 3
    assert (codes(few.findings), few.unreadable) == (["mixed_units"], [])
    assert read_cells(spelt("${}") + ["€5"]).frame["x"].isna().sum() == 1

    prices = pd.DataFrame({"x": spelt("${}") + spelt("€{}", N[:30]), "y": [*N, *N[:30] * 3]})
    run = train(prices, "y", models="ridge")
    features = run.fitter.featurizer.transform(run.data.frame.iloc[[4, 44]])
    assert run.fitter.featurizer.names == ["x ($)", "x (€)"]
    np.testing.assert_array_equal(features.values, [[5, np.nan], [np.nan, 5]])


def test_a_unit_on_a_few_cells_is_not_taken_for_that_of_the_bare_ones():
    table = read_cells(spelt("{}00") + ["34 sq. meter"])
    assert (table.columns["x"].unit, len(table.unreadable)) == ("", 1)
    assert read_cells(["1000", "10 m2"], units={"x": "sq ft"}).frame["x"].tolist() == pytest.approx([1000, 107.639104])


def test_options_override_the_reading_of_a_quantity():
    assert read_cells(spelt("{} kg"), types={"x": "categorical"}).frame["x"][0] == "1 kg"
    assert read_cells(pd.to_timedelta(N, unit="D"), units={"x": "days"}).frame["x"].tolist() == pytest.approx(N)
    assert read_cells(["36 months", "60 months"], types={"x": "numeric"}).frame["x"].tolist() == [36, 60]
    with pytest.raises(InputError, match="cannot be converted to 'km'"):
        read_cells(spelt("{} kg"), units={"x": "km"})


def test_a_phrase_in_place_of_a_number_is_reported_and_then_known_as_a_blank():
    table = read_cells(spelt("{}.5M") + ["Varies with device"] * 10)
    assert table.frame["x"].isna().sum() == len(table.unreadable[0].cells) == 10
    assert "varies with device" in table.columns["x"].blanks


@pytest.mark.parametrize(
    ("target", "set_aside"),
    [
        (spelt("€{}K") + ["€1.5M"], False),
        (spelt("{}.5") + ["Ask for price"] * 8, True),
        (spelt("{}.5") + spelt("call {} now", range(9)), True),
        (spelt("{}") + ["<1.8"] * 5, False),
        (pd.to_timedelta(N % 5, unit="D"), False),
    ],
)
def test_a_target_that_is_mostly_numbers_is_a_number_to_predict(target, set_aside):
    result = checked(target)
    assert (result.task, "missing_target" in codes(result.findings)) == ("regression", set_aside)


def test_a_target_of_a_few_quantities_keeps_them_as_its_labels():
    assert checked(["1 year", "2 years", "5+ years"] * 20).columns[1].type == "categorical"
    assert checked(["1 year", "2 years", "5+ years"] * 20, task="regression").task == "regression"


@pytest.mark.parametrize(
    ("rest", "stand_ins"),
    [
        (N / 2 - 3, [-200] * 3),
        (N * 50, [-200] * 3),
        (N / 7, [-999.9]),
        (N, [9999, 9999, -999]),
        (N % 5 + 1, [98, 99] * 3),
        (-N * 100, [365243] * 6),
    ],
)
def test_a_stand_in_far_outside_the_rest_is_blank(rest, stand_ins):
    table = read_cells([*rest, *stand_ins])
    assert table.frame["x"].dropna().tolist() == list(rest)
    assert codes(table.findings) == ["sentinel"]
    assert "--keep-sentinels" in table.findings[0].message
    assert read_cells([*rest, *stand_ins], keep_sentinels=True).frame["x"].tolist() == [*rest, *stand_ins]


@pytest.mark.parametrize(
    "numbers",
    [
        [*N * 2, 99, 99, 99],
        [*N * 1000, 99999, 99999],
        [*N * 20 - 190, -200, -200, -200],
        [*N + 1980, 0, 0, 0, 0, 0],
        [*N, *[72000] * 9],
        [*N, -1, -1, -1],
        [1, 2, 99] * 10,
    ],
)
def test_caps_zeros_and_ordinary_extremes_are_no_stand_ins(numbers):
    assert read_cells(numbers).findings == []


def test_a_stand_in_is_set_aside_in_the_target_and_known_in_the_other_columns():
    assert {"sentinel", "missing_target"} <= set(codes(checked([*N / 3, -200, -200, -200]).findings))
    table = read(pd.DataFrame({"a": [*N, -200, -200, -200], "b": [*N, 1, 2, -200]}))
    assert table.frame["b"].isna().sum() == 1


DAYS = pd.date_range("2019-01-01", periods=40, freq="MS")


@pytest.mark.parametrize(
    "form",
    ["%Y%m%d", "%Y%m%dT000000", "%Y%m%d%H%M%S", "%b-%y", "%d-%b-%y", "%b %d, %y", "%m/%Y", "%Y年%m月%d日", "%B %d, %Y"],
)
def test_each_form_of_date_gives_the_same_days(form):
    assert read_cells(DAYS.strftime(form)).frame["x"].tolist() == list(DAYS)


def test_eight_digits_are_dates_only_if_they_all_are():
    numbers = DAYS.strftime("%Y%m%d").astype(int)
    assert read_cells(numbers).frame["x"].tolist() == list(DAYS)
    assert read_cells([*numbers, 20191345]).columns["x"].kind == "numeric"


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y"])
def test_two_digit_years_stay_together_and_the_century_is_said(form):
    days = pd.date_range("1940-01-15", "2005-01-15", periods=60).normalize()
    table = read_cells(days.strftime(form))
    assert table.frame["x"].tolist() == list(days)
    assert "two-digit years as 1923 to 2022" in said(table)
    assert read_cells(days.strftime(form), last_year=2099).frame["x"][0].year == 2040


def test_a_birth_is_never_in_the_future():
    year = datetime.date.today().year + 3
    assert read_cells([f"15/06/{year % 100}"] * 3, "date_of_birth").frame["date_of_birth"][0].year == year - 100


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
def test_zoned_times_keep_their_clock_time(zone):
    noons = DAYS + pd.Timedelta(hours=12)
    for cells in (noons.tz_localize(zone), noons.tz_localize(zone).astype(str)):
        assert read_cells(cells).frame["x"].tolist() == list(noons)


def test_an_unknown_zone_is_refused():
    with pytest.raises(InputError, match="timezone.*Europe/Paris"):
        read_cells(DAYS, timezone="Paris")


@pytest.mark.parametrize("form", [np.array, list, lambda row: str(row.tolist()), str], ids=range(4))
def test_each_number_of_a_list_is_a_feature(form):
    vectors = np.random.default_rng(0).normal(size=(80, 3)).round(4)
    table = pd.DataFrame({"emb": [*map(form, vectors[:-1]), None], "y": vectors @ [1, 2, 3]})
    run = train(table, "y", models="ridge")
    np.testing.assert_array_equal(run.fitter.featurizer.transform(run.data.frame).values[:-1], vectors[:-1])
    assert np.corrcoef(run.model.predict(table[:-1])["prediction"], table["y"][:-1])[0, 1] > 0.99


def test_lists_of_several_lengths_are_no_vector():
    assert read_cells([str(list(range(length % 4))) for length in N]).columns["x"].kind == "categorical"


def test_many_pairs_such_as_blood_pressures_are_two_numbers():
    assert read_cells(spelt("1{:02}/80")).columns["x"].width == 2


def test_percentages_beside_bare_numbers_are_pointed_out():
    assert "a bare 12 as 12" in said(read_cells(["12%", "0.3", "7%"]))
    assert "bare" not in said(read_cells(["12%", "7%"]))


def test_the_number_of_a_group_is_never_a_stand_in():
    table = pd.DataFrame({"site": [*N, 9999] * 3, "x": np.sin(range(123)), "y": np.cos(range(123))})
    assert "sentinel" in codes(foldwise.check(table, "y").findings)
    assert "sentinel" not in codes(foldwise.check(table, "y", group="site").findings)
