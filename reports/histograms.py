"""Which histogram should show the sunspot numbers? The best of three kinds, and polynomial pieces beside it."""

from pathlib import Path

import pandas as pd

import statsel as ss
from statsel.families import Dyadic

HERE = Path(__file__).parent

sunspots = pd.read_csv(HERE / "data" / "sunspots.csv")
faithful = pd.read_csv(HERE / "data" / "faithful.csv")

counts = ss.DensitySelection.from_formula("sunspots ~ 1", sunspots, family="histogram", support=(0, None)).fit()
print(counts.summary(), counts.cells.to_string(), sep="\n\n", end="\n\n")

pieces = ss.DensitySelection.from_formula("eruptions ~ 1", faithful, family=Dyadic(degree=[0, 1, 2])).fit("vfold")
print(pieces.summary(), end="\n\n")

report = ss.Report(
    [("Monthly sunspot numbers", counts), ("Old Faithful's eruptions, in polynomial pieces", pieces)],
    title="Histograms that choose their own cells",
    labels={"sunspots": "the sunspot number", "eruptions": "length (minutes)"},
)
(HERE / "output").mkdir(exist_ok=True)
print("Wrote", report.save(HERE / "output" / "histograms.html"))
