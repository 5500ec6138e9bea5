"""Does one eruption of Old Faithful foretell the next ones, and are its waiting times uniform?"""

from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

HERE = Path(__file__).resolve().parent
LAGS = range(1, 13)

geyser = pd.read_csv(HERE / "data" / "geyser.csv")
ahead = pd.DataFrame({f"wait {lag} later": geyser["waiting"].shift(-lag) for lag in LAGS})
ahead["eruption"] = np.where(geyser["duration"] < 3, "short", "long")
ahead["block"] = ahead.index // 15  # neighbouring rows share their later waits, so they are not independent
memory = ss.MultipleTest.from_formula(". ~ eruption", ahead, cluster="block").fit()

faithful = pd.read_csv(HERE / "data" / "faithful.csv")
shape = ss.MultipleTest.from_basis(faithful["waiting"], basis="cosine", p=8, support=(42.5, 96.5)).fit(test="catoni")
print(memory.summary(), shape.summary(), sep="\n\n")

(HERE / "output").mkdir(exist_ok=True)
report = ss.Report(
    {"An eruption and the waits after it": memory, "The waits against an even spread": shape},
    title="The rhythm of Old Faithful",
)
for suffix in ("html", "pdf"):
    report.save(HERE / "output" / f"multiple_tests.{suffix}")
