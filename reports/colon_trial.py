"""Does adjuvant therapy lengthen life after surgery for colon cancer, and for whom is the outlook worst?"""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).parent
YEAR = 365.25  # days
ARMS = {"Obs": "observation", "Lev": "levamisole", "Lev+5FU": "levamisole + 5-FU"}


def main():
    colon = pd.read_csv(HERE / "data" / "colon.csv")
    colon["arm"] = pd.Categorical(colon["rx"].map(ARMS), list(ARMS.values()))
    colon["sex"] = colon["sex"].map({0: "female", 1: "male"})
    colon["year"] = colon["time"] / YEAR

    test = ss.DistributionTest.from_formula("Surv(year, status) ~ arm", colon, control="observation").fit()
    by_arm = ss.DensitySelection.from_formula("Surv(year, status) ~ arm", colon).fit()
    adjusted = ss.DensitySelection.from_formula("Surv(year, status) ~ arm + nodes + age + sex", colon).fit()
    print(test.summary(), adjusted.summary(), sep="\n\n")

    alive = by_arm.sf(5)
    introduction = (
        f"{len(colon)} patients were randomised after surgery. An estimated {alive['levamisole + 5-FU']:.0%} of those "
        f"given levamisole and fluorouracil (5-FU) are alive after five years, {alive['levamisole']:.0%} of those "
        f"given levamisole alone, and {alive['observation']:.0%} of those who were only observed."
    )
    parts = [
        ("Each therapy against observation", test),
        ("Survival in each arm", by_arm),
        ("Allowing for affected lymph nodes, age and sex", adjusted),
    ]
    (HERE / "output").mkdir(exist_ok=True)
    report = ss.Report(parts, introduction=introduction, title="Adjuvant therapy for colon cancer")
    for suffix in ("html", "pdf", "docx"):
        print(report.save(HERE / "output" / f"colon_trial.{suffix}"))


if __name__ == "__main__":
    main()
