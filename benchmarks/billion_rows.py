"""Fit a density to generated rows on a local Dask cluster, and print each worker's peak memory.

Usage: python benchmarks/billion_rows.py [--rows 1e9] [--workers 2]. It fails if a worker passes 1 GB.
"""

import argparse
import resource
import sys
import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from scipy import stats

import statsel as ss

PARTITION_ROWS = 4_000_000
MOST_BYTES = 10**9
SHAPE = 3.0  # of the gamma distribution that is drawn from


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e9)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    rows = da.random.default_rng(0).standard_gamma(SHAPE, int(options.rows), chunks=PARTITION_ROWS)
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=options.workers, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        start = time.perf_counter()
        result = ss.DensitySelection(rows).fit(method="vfold", V=10)
        seconds = time.perf_counter() - start
        peaks = list(client.run(peak_bytes).values())
    grid = np.linspace(0, 20, 2001)
    print(f"rows                     {result.nobs:,} ({rows.nbytes / 1e9:.1f} GB)")
    print(f"seconds, with drawing    {seconds:.1f}")
    print(f"largest error of the pdf {np.abs(result.pdf(grid) - stats.gamma.pdf(grid, SHAPE)).max():.1e}")
    print(f"peak MB of each worker   {', '.join(f'{peak / 1e6:.0f}' for peak in peaks)}")
    print(f"peak MB of the client    {peak_bytes() / 1e6:.0f}")
    return int(max(peaks) >= MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
