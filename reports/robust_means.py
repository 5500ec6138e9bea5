"""Mean sunspot numbers in three eras. They are skewed, and the months of a solar cycle move together."""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).resolve().parent
FIRST_YEAR, CYCLE_YEARS = 1749, 11

spots = pd.read_csv(HERE / "data" / "sunspots.csv")
spots["cycle"] = (spots.index // 12 // CYCLE_YEARS).to_numpy().clip(max=23)  # the last months join the 24th
spots["era"] = [f"from {FIRST_YEAR + cycle // 8 * 8 * CYCLE_YEARS}" for cycle in spots["cycle"]]

by_month = ss.RobustMean.from_formula("sunspots ~ era", spots).fit()
by_cycle = ss.RobustMean.from_formula("sunspots ~ era", spots, cluster="cycle").fit()
print("If months were independent:", by_month.conf_int(), sep="\n")
print(by_cycle.summary())

(HERE / "output").mkdir(exist_ok=True)
report = ss.Report([by_cycle, by_cycle.pairwise()], title="Has the Sun grown more active?")
for suffix in ("html", "pdf"):
    report.save(HERE / "output" / f"robust_means.{suffix}")
