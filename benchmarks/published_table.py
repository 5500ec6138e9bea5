"""Reproduce Table 2 of Arlot and Lerasle (2016) with OracleStudy, and fail unless every cell agrees.

A cell agrees when it is within three standard errors of the published one. That error counts the simulation noise of
both tables and the paper's rounding.
"""

import argparse
import sys

from statsel.studies import published

TOLERANCE = 3.0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=published.REPLICATES)
    replicates = parser.parse_args().replicates
    worst = 0.0
    for setting in published.RATIOS:
        table = published.against_paper(setting, published.reproduce(setting, replicates))
        print(f"Setting {setting}, {replicates:,} samples\n{table.round(3)}\n", flush=True)
        worst = max(worst, table["z"].abs().max())
    print(f"The largest gap is {worst:.2f} standard errors.")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
