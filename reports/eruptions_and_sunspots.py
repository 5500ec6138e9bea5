"""What does the last value say of the next? Old Faithful's waiting times, and monthly sunspot numbers."""

from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

HERE = Path(__file__).parent
SHORT_WAIT, LONG_WAIT, SOON = 55, 85, 65  # minutes


def main():
    faithful, geyser, sunspots = (pd.read_csv(HERE / "data" / f"{n}.csv") for n in ("faithful", "geyser", "sunspots"))
    by_eruption = ss.DensitySelection.from_formula("waiting ~ eruptions", faithful).fit()
    by_wait = ss.DensitySelection.from_formula("waiting ~ lag(waiting)", geyser).fit()
    by_month = ss.DensitySelection.from_formula("sunspots ~ lag(sunspots)", sunspots, support=(0, None)).fit()
    after_short, after_long = by_wait.cdf(SOON, exog={"lag(waiting)": [SHORT_WAIT, LONG_WAIT]})
    generator = np.random.default_rng(0)
    low, high = np.quantile([by_month.simulate(6, start=100, rng=generator)[-1] for _ in range(400)], [0.05, 0.95])
    print(by_wait.summary())
    introduction = (
        f"After a wait of {SHORT_WAIT} minutes, the next is under {SOON} minutes with probability {after_short:.0%}; "
        f"after one of {LONG_WAIT}, with probability {after_long:.0%}. Six months after a sunspot number of 100, nine "
        f"simulated paths in ten lie from {low:.0f} to {high:.0f}. One lag knows nothing of the solar cycle."
    )
    parts = [
        ("The wait after an eruption", by_eruption),
        ("One wait after another", by_wait),
        ("Sunspots from month to month", by_month),
    ]
    (HERE / "output").mkdir(exist_ok=True)
    labels = {
        "waiting": "the wait (minutes)",
        "eruptions": "the eruption's length (minutes)",
        "lag(waiting)": "the previous wait",
        "sunspots": "the sunspot number",
        "lag(sunspots)": "last month's number",
    }
    report = ss.Report(parts, introduction=introduction, labels=labels, title="What comes next: eruptions and sunspots")
    for suffix in ("html", "pdf"):
        print(report.save(HERE / "output" / f"eruptions_and_sunspots.{suffix}"))


if __name__ == "__main__":
    main()
