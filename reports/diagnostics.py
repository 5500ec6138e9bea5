"""How far can the density of Old Faithful's waiting times be trusted?"""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).parent


def main():
    faithful = pd.read_csv(HERE / "data" / "faithful.csv")
    default = ss.DensitySelection.from_formula("waiting ~ 1", faithful).fit()
    histograms = ss.DensitySelection.from_formula("waiting ~ 1", faithful, family="regular")
    split, timid = histograms.fit(method="holdout"), histograms.fit(method="penalty", C=0.3)
    table = default.compare({"one bandwidth": "kernel", "one split": split, "a small penalty": timid})
    region = " and ".join(f"{row.lower:.0f} to {row.upper:.0f}" for row in default.hdr(0.8).itertuples())
    table = table.rename({"this fit": "the default"}).sort_values("diff")
    ranking = "; ".join(f"{name}, {row['diff']:.2g} ± {row['diff_se']:.2g}" for name, row in table.iloc[1:].iterrows())
    print(default.summary(), default.test_modes(), table.drop(columns="selected").to_string(), sep="\n\n")
    parts = [
        f"Four waits in five last from {region} minutes. On the same held-out folds, {table.index[0]} does best. "
        f"The others lose more by these amounts, with their standard errors: {ranking}.",
        ("The default estimate", default),
        ("A histogram chosen on one split", split),
        ("A histogram chosen with too small a penalty", timid),
    ]
    (HERE / "output").mkdir(exist_ok=True)
    report = ss.Report(parts, title="Waiting times at Old Faithful: how sure are we?")
    for suffix in ("html", "pdf"):
        print(report.save(HERE / "output" / f"diagnostics.{suffix}"))


if __name__ == "__main__":
    main()
