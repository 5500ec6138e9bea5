"""Designs in which a skewed tail is easily overlooked."""

import numpy as np
import pandas as pd

from statsel import MultipleTest, RobustMean


def test_a_tail_on_light_clusters_still_lengthens_the_interval(rng):
    missed = []
    for _ in range(10):
        cluster = np.repeat(range(10), np.ceil(rng.lognormal(1.5, 1, 10)).astype(int))
        shared, own = ((rng.random((n, 200)) < 0.1) * rng.lognormal(size=(n, 200)) for n in (10, len(cluster)))
        y = np.where(rng.random((len(cluster), 1)) < 0.5, shared[cluster], own)
        upper = RobustMean(y, cluster=cluster, weights=rng.lognormal(0, 0.7, len(y))).fit().bounds()[1]
        missed.append(upper < 0.1 * np.exp(0.5))
    assert np.mean(missed) < 0.06


def test_a_small_group_is_permuted_if_slightly_narrower_but_not_if_as_much_wider(rng):
    group = np.repeat([0, 1], [10, 40])

    def permuted(spread):
        y = rng.normal(size=(50, 40)) * np.where(group, 1, spread)[:, None]
        result = MultipleTest.from_formula(". ~ g", pd.DataFrame(y).assign(g=group)).fit(B=99, rng=rng)
        return result.evidence.permuted

    narrower, wider = (np.mean([permuted(spread) for _ in range(40)]) for spread in (1 / 1.1, 1.1))
    assert wider < 0.3 < 0.45 < narrower
