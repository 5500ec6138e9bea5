"""The CPU time and the peak memory of a fit to censored times with five covariates, as the rows grow.

python benchmarks/survival_scale.py
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

from statsel import DensitySelection


def main():
    rng = np.random.default_rng(0)
    for n in (10**4, 10**5, 10**6):
        frame = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
        risk = np.exp(frame.eval("0.5 * a - 0.3 * b + 0.2 * c**2 + 0.1 * a * d").to_numpy())
        life, end = (rng.exponential(size=n) / risk) ** (1 / 1.5), rng.exponential(2, n)
        frame["time"], frame["died"] = np.minimum(life, end), life <= end
        start = time.process_time()
        result = DensitySelection.from_formula("Surv(time, died) ~ a + b + c + d + e", frame).fit()
        seconds = time.process_time() - start
        error = np.abs(result.sf(0.7, exog=frame[:1000]) - np.exp(-risk[:1000] * 0.7**1.5)).mean()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{n:>9,} rows: {seconds:5.2f} CPU s, peak {peak:4.0f} MB, error {error:.4f}, {result.params['effects']}")


if __name__ == "__main__":
    main()
