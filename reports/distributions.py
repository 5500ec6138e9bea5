"""Do distributions differ, where, and by how much? Old Faithful's waits, and survival with lung cancer."""

from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

HERE = Path(__file__).parent


def main():
    faithful, geyser, lung = (pd.read_csv(HERE / "data" / f"{name}.csv") for name in ("faithful", "geyser", "lung"))
    waits = pd.concat([faithful.assign(record="faithful"), geyser.assign(record="geyser")])
    faithful["eruption"] = np.where(faithful["eruptions"] > 3, "long eruptions", "short eruptions")
    lung["sex"] = lung["sex"].map({1: "men", 2: "women"})

    compare = ss.DistributionTest.from_formula
    records = compare("waiting ~ record", waits).fit()
    after = compare("waiting ~ eruption", faithful, control="short eruptions").fit()
    survival = compare("Surv(time, status) ~ sex", lung).fit()
    print(after.summary(), survival.summary(), sep="\n\n")

    parts = [
        ("Minutes to the next eruption, after short and long ones", after),
        ("Minutes between eruptions in two records", records),
        ("Days survived with lung cancer, by sex", survival),
    ]
    introduction = (
        "Each section asks whether some groups differ, and if so where and by how much. Successive waits of a geyser "
        "are not independent, so the error rates of the first two are approximate."
    )
    (HERE / "output").mkdir(exist_ok=True)
    labels = {"waiting": "waiting time (minutes)", "time": "survival time (days)"}
    report = ss.Report(parts, introduction=introduction, title="Comparing distributions", labels=labels)
    for suffix in ("html", "pdf"):
        print(report.save(HERE / "output" / f"distributions.{suffix}"))


if __name__ == "__main__":
    main()
