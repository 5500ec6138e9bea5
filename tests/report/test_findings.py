"""The findings on one variable are true of the raw data."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import statsel as ss


def numbers(sentence):
    return [float(text.replace(",", "")) for text in re.findall(r"(?<![\w.])-?\d[\d,]*\.?\d*(?![\d%])", sentence)]


@pytest.mark.parametrize("n", [300, 100_000])
def test_the_median_has_the_digits_of_its_interval_and_the_ranges_hold_their_shares(n, rng):
    x = rng.lognormal(6, 0.6, n)
    median, low, high, lower, upper, lowest, highest = numbers(ss.DensitySelection(x).fit().findings()[0])
    assert low < median < high and low <= np.median(x) <= high
    assert np.mean((lower <= x) & (x <= upper)) == pytest.approx(0.5, abs=0.05)
    assert np.mean((lowest <= x) & (x <= highest)) == pytest.approx(0.95, abs=0.025)


def test_many_groups_are_told_by_their_extremes_and_lost_rows_are_counted(rng):
    frame = pd.DataFrame({"g": [*np.repeat(list("cabfed"), 80), "z"]})
    frame["y"] = rng.normal(frame["g"].map(ord) * 2.0)
    section = ss.DensitySelection.from_formula("y ~ 1 | g", frame).fit().to_document()
    extremes, lost = section.findings
    assert "lowest where g is a" in extremes and "highest where it is f" in extremes and "1 more" in lost
    _, _, *of_a, _, low, high = numbers(extremes)
    medians = frame.groupby("g")["y"].median()
    assert of_a[0] <= medians["a"] <= of_a[1] and low <= medians["f"] <= high
    assert dict(section.data.items)["No. dropped"] == 1


def test_a_density_that_falls_from_its_edge_is_not_said_to_peak(rng):
    assert "densest at their lower end" in ss.DensitySelection(rng.exponential(size=3000)).fit().findings()[-1]


@pytest.mark.parametrize(("place", "drawn"), [(0, True), (-1000, False)])
def test_a_large_point_mass_is_drawn_or_named(place, drawn, rng):
    result = ss.DensitySelection(np.append(rng.normal(15, 1, 750), np.full(250, place))).fit()
    ax = result.plot(Figure().subplots())
    assert (ax.get_xlim()[0] < place) == drawn and ("25.0% at -1,000" in " ".join(ax.get_xlabel().split())) != drawn
    assert "in 25% of cases" in result.findings()[1]
