"""Does a long eruption of Old Faithful mean a long wait for the next? One density for each kind of eruption."""

from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

HERE = Path(__file__).parent

faithful = pd.read_csv(HERE / "data" / "faithful.csv")
faithful["eruption"] = np.where(faithful["eruptions"] < 3, "short", "long")

lengths = ss.DensitySelection.from_formula("eruptions ~ 1", faithful).fit()
waits = ss.DensitySelection.from_formula("waiting ~ 1 | eruption", faithful).fit()
print(waits.summary(), end="\n\n")

report = ss.Report(
    [
        "Few eruptions last about three minutes, so we call those below that short and the others long.",
        ("The length of an eruption", lengths),
        ("The wait after short and long eruptions", waits),
        f"A wait of more than 70 minutes has probability {waits['short'].sf(70):.0%} after a short eruption, "
        f"and {waits['long'].sf(70):.0%} after a long one.",
    ],
    title="Two kinds of eruption at Old Faithful",
    labels={"eruptions": "length (minutes)", "waiting": "wait (minutes)", "eruption": "the eruption"},
)
(HERE / "output").mkdir(exist_ok=True)
print("Wrote", report.save(HERE / "output" / "groups.html"))
