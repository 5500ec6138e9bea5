"""How do Old Faithful's eruptions and waits go together, and does one wait foretell the next?

A table of patients follows, with categories beside its measurements.
"""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).parent

faithful = pd.read_csv(HERE / "data" / "faithful.csv")
in_turn = faithful.assign(next_wait=faithful["waiting"].shift(-1))

smooth = ss.DensitySelection.from_formula("eruptions + waiting ~ 1", faithful).fit()
cells = ss.DensitySelection.from_formula("eruptions + waiting ~ 1", faithful, family="dyadic").fit("vfold")
three = ss.DensitySelection.from_formula("eruptions + waiting + next_wait ~ 1", in_turn).fit()
lung = pd.read_csv(HERE / "data" / "lung.csv")
patients = lung[["age", "time"]].assign(sex=lung["sex"].map({1: "male", 2: "female"}), died=lung["status"] == 2)
mixed = ss.DensitySelection(patients).fit()
print(smooth.summary(), end="\n\n")
print(f"A short eruption (under 3 minutes) with a wait under an hour has probability {smooth.cdf([3, 60]):.2f}.")
print(f"The most unusual eruptions:\n{faithful.assign(rarity=smooth.rarity(faithful)).nsmallest(3, 'rarity')}")

report = ss.Report(
    [
        ("Old Faithful", smooth),
        ("Old Faithful, in dyadic cells", cells),
        ("With the next row's wait", three),
        ("Lung cancer patients and their follow-up", mixed),
    ],
    title="Joint densities",
    labels={"eruptions": "length", "waiting": "wait", "next_wait": "next wait", "time": "days followed"},
)
(HERE / "output").mkdir(exist_ok=True)
for name in ("joint.html", "joint.pdf"):
    print("Wrote", report.save(HERE / "output" / name))
