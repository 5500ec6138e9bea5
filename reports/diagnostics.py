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
    print(default.summary(), default.test_modes(), table.drop(columns="selected").to_string(), sep="\n\n")
    parts = [
        ("The default estimate", default),
        (
            "Each method's squared error above the best one's, on the same held-out folds",
            table[["diff", "diff_se"]].set_axis(["extra error", "standard error"], axis=1),
        ),
        ("A histogram chosen on one split", split),
        ("A histogram chosen with too small a penalty", timid),
        f"Four waits in five last from {region} minutes. On held-out data, {table.index[0]} does best.",
    ]
    (HERE / "output").mkdir(exist_ok=True)
    report = ss.Report(
        parts, title="Waiting times at Old Faithful: how sure are we?", labels={"waiting": "wait (minutes)"}
    )
    for suffix in ("html", "pdf"):
        print(report.save(HERE / "output" / f"diagnostics.{suffix}"))


if __name__ == "__main__":
    main()
