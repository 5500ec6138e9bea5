"""How long do patients with advanced lung cancer survive, and does it differ by sex?"""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).parent
YEAR = 365  # days


def main():
    lung = pd.read_csv(HERE / "data" / "lung.csv")
    lung["sex"] = lung["sex"].map({1: "men", 2: "women"})
    everyone = ss.DensitySelection.from_formula("Surv(time, status) ~ 1", lung).fit()
    by_sex = ss.DensitySelection.from_formula("Surv(time, status) ~ 1 | sex", lung).fit()
    histogram = ss.DensitySelection.from_formula("Surv(time, status) ~ 1", lung, family="histogram").fit()
    print(everyone.summary(), histogram.cells.to_string(), sep="\n\n")
    introduction = (
        f"An estimated {everyone.sf(YEAR):.0%} of patients survive a year: {by_sex['women'].sf(YEAR):.0%} of women and "
        f"{by_sex['men'].sf(YEAR):.0%} of men. These figures are not adjusted for age or condition."
    )
    parts = [
        ("All patients", everyone),
        ("Men and women", by_sex),
        ("All patients, as a histogram", histogram),
    ]
    (HERE / "output").mkdir(exist_ok=True)
    report = ss.Report(
        parts, introduction=introduction, labels={"time": "day"}, title="Survival with advanced lung cancer"
    )
    for suffix in ("html", "pdf"):
        print(report.save(HERE / "output" / f"lung_survival.{suffix}"))


if __name__ == "__main__":
    main()
