"""How long is the wait between eruptions of Old Faithful? A kernel estimate, chosen by 10-fold cross-validation."""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).parent

faithful = pd.read_csv(HERE / "data" / "faithful.csv")
waiting = ss.DensitySelection.from_formula("waiting ~ 1", faithful, family="kernel").fit(method="vfold", V=10)
print(waiting.summary(), end="\n\n")

report = ss.Report(
    [waiting],
    title="The wait between eruptions of Old Faithful",
    introduction="The data are 272 waiting times, in minutes, between eruptions of a geyser in Yellowstone.",
    labels={"waiting": "wait (minutes)"},
)
(HERE / "output").mkdir(exist_ok=True)
for name in ("old_faithful.html", "old_faithful.pdf", "old_faithful.docx"):
    print("Wrote", report.save(HERE / "output" / name))
