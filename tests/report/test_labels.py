"""A report with labels says what a report on renamed columns says."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text

import statsel as ss
from statsel.report.document import Figure
from statsel.results.labels import labelled

# Every name is also an ordinary word of some report.
LABELS = {"median": "Pay", "time": "Tenure", "density": "Age", "groups": "Site", "event": "Left", "mean": "Unit"}
FITS = {
    "density": (ss.DensitySelection, "{median} ~ 1"),
    "term": (ss.DensitySelection, "log({time}) ~ 1"),
    "by group": (ss.DensitySelection, "{median} ~ 1 | {groups} + {mean}"),
    "joint": (ss.DensitySelection, "~ {median} + {density}"),
    "conditional": (ss.DensitySelection, "{median} ~ {density} + {groups}"),
    "series": (ss.DensitySelection, "{density} ~ lag({density})"),
    "survival": (ss.DensitySelection, "Surv({time}, {event}) ~ 1"),
    "regression": (ss.DensitySelection, "Surv({time}, {event}) ~ {density} + {groups}"),
    "means": (ss.RobustMean, "{median} + {time} ~ {groups}"),
    "tests": (ss.MultipleTest, "{median} + {time} ~ {mean}"),
    "comparison": (ss.DistributionTest, "{median} ~ {groups}"),
}


@pytest.fixture(scope="module")
def staff():
    rng, n = np.random.default_rng(0), 240
    age, site = rng.normal(40, 8, n), rng.choice(["north", "south", "west"], n)
    columns = {"median": (age + 9 * (site == "west") + rng.normal(0, 5, n)).round(), "density": age, "groups": site}
    columns |= {
        "time": rng.exponential(age).round() + 1,
        "event": rng.random(n) < 0.7,
        "mean": rng.choice(["a", "b"], n),
    }
    return pd.DataFrame(columns)


def words(section):
    """Return all that a section says, the text in its figures included, but for its call."""
    blocks = [section.title, *section.findings, section.data, *section.notes, section.methods]
    for block in (*section.figures, *section.tables, *section.diagnostics):
        if isinstance(block, Figure):
            block.draw(canvas := Canvas())
            block = block.caption, block.alt, [text.get_text() for text in canvas.findobj(Text)]
        blocks.append(block)
    return [repr(block) for block in (*blocks, section.provenance.data_hash)]


@pytest.mark.parametrize("kind", FITS)
def test_labels_do_what_renaming_the_columns_does(kind, staff):
    model, formula = FITS[kind]
    result = model.from_formula(formula.format(**{name: name for name in LABELS}), staff).fit()
    renamed = model.from_formula(formula.format(**LABELS), staff.rename(columns=LABELS)).fit()
    before = str(result.summary())
    assert words(labelled(result, LABELS).to_document()) == words(renamed.to_document())
    assert str(result.summary()) == before


def test_a_result_without_its_rows_takes_labels(staff, tmp_path):
    ss.DensitySelection(staff["median"]).fit().save(tmp_path / "r", data=False)
    page = ss.Report(ss.load(tmp_path / "r"), labels={"median": "Pay <$>", "absent": "Other"}).as_html()
    assert "The median of Pay &lt;$&gt; is" in page and "of median" not in page


def test_labels_must_be_text_and_keep_columns_apart(staff):
    result = ss.RobustMean(staff[["median", "time"]]).fit()
    for labels in (["Pay"], {"time": 3}, {"time": "median"}):
        with pytest.raises(ss.StatselError, match="labels"):
            ss.Report(result, labels=labels).as_html()
