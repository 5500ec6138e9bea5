"""Mean sunspot numbers in three eras. They are skewed, and the months of a solar cycle move together."""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).resolve().parent
CYCLE_YEARS = 11

spots = pd.read_csv(HERE / "data" / "sunspots.csv")
spots["cycle"] = (spots.index // 12 // CYCLE_YEARS).to_numpy().clip(max=23)  # the last months join the 24th
spots["era"] = pd.Categorical.from_codes(spots["cycle"] // 8, ["1749–1836", "1837–1924", "1925–2013"])

by_month = ss.RobustMean.from_formula("sunspots ~ era", spots).fit()
by_cycle = ss.RobustMean.from_formula("sunspots ~ era", spots, cluster="cycle").fit()
print("If months were independent:", by_month.conf_int(), sep="\n")
print(by_cycle.summary())

(HERE / "output").mkdir(exist_ok=True)
report = ss.Report([by_cycle, by_cycle.pairwise()], title="Has the Sun grown more active?")
for suffix in ("html", "pdf"):
    report.save(HERE / "output" / f"robust_means.{suffix}")
