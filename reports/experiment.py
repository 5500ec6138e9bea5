"""A simulated experiment on a shop's checkout: two new designs against the current one, on three metrics."""

from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

HERE = Path(__file__).resolve().parent
VISITORS = {"control": 12_000, "one page": 6_000, "guest checkout": 6_000}
PURCHASE_RATE = {"control": 0.08, "one page": 0.10, "guest checkout": 0.082}
TYPICAL_SECONDS = {"control": 60, "one page": 54, "guest checkout": 60}

rng = np.random.default_rng(1)
visits = pd.DataFrame({"design": np.repeat(list(VISITORS), list(VISITORS.values()))})
visits["purchases"] = rng.random(len(visits)) < visits["design"].map(PURCHASE_RATE)
visits["revenue"] = visits["purchases"] * rng.lognormal(3.5, 0.9, len(visits)).round(2)
visits["seconds"] = visits["design"].map(TYPICAL_SECONDS) * rng.lognormal(0, 0.7, len(visits))

model = ss.MultipleTest.from_formula("purchases + revenue + seconds ~ design", visits, control="control")
lift = model.fit(effect="ratio")
levels = ss.RobustMean.from_formula("purchases + revenue + seconds ~ design", visits).fit()
print(lift.summary())

(HERE / "output").mkdir(exist_ok=True)
labels = {"revenue": "revenue per visit", "seconds": "time to leave (seconds)"}
report = ss.Report(
    [("Did the new designs help?", lift), ("Each design on its own", levels)],
    title="Two new checkouts (simulated data)",
    labels=labels,
)
for suffix in ("html", "pdf"):
    report.save(HERE / "output" / f"experiment.{suffix}")
