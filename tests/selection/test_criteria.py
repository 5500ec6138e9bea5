"""Every closed form against its definition."""

import definitions as slow
import numpy as np
import pytest
from scipy import stats

from statsel import DensitySelection, StatselError
from statsel.families import Kernel, Linear, Partitions, Pinsker, Projection, Regular
from statsel.selection.penalties import winners_by_factor
from statsel.selection.resampling import draw_splits
from statsel.selection.scheme import Scheme

X = np.random.default_rng(4).beta(2, 3, 14)
FOLDS = np.array([0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 0, 0, 1])
H, DIMENSIONS = [0.06, 0.15, 0.4], [1, 2, 5, 6]
EDGES = [np.array([0, 0.25, 1.0]), np.array([0, 0.1, 0.35, 0.6, 1]), np.linspace(0, 1, 7)]
TAPERS = [[0.5], [1, 0.7, 0.2]]
UNIT, LINE = {"support": (0, 1)}, (-4.0, 5.0)
GAUSS = slow.KERNELS["gaussian"]


def logistic(u):
    return stats.logistic.pdf(u, scale=np.sqrt(3) / np.pi)


def mirrored(y):
    return [sign * y + shift for sign in (1, -1) for shift in range(-6, 7, 2)]


def lopsided(x, y):
    return stats.norm.pdf(x, y + 0.05, 0.1 + 0.1 * np.abs(y))


# name: family, options, its K(x, y), the range of integration, the tolerance
CASES = {
    **{
        name: (Kernel(name, H), {}, [slow.parzen(k, h) for h in H], LINE, 3e-3 if name == "uniform" else 1e-3)
        for name, k in slow.KERNELS.items()
    },
    "own kernel": (Kernel(lambda u: np.cosh(u) ** -2, H), {}, [slow.parzen(logistic, h) for h in H], LINE, 1e-3),
    "reflected": (Kernel(bandwidths=H), UNIT, [slow.parzen(GAUSS, h, mirrored) for h in H], (0, 1), 1e-3),
    "half line": (
        Kernel(bandwidths=H),
        {"support": (0, None)},
        [slow.parzen(GAUSS, h, lambda y: [y, -y]) for h in H],
        (0, 5),
        1e-3,
    ),
    "circle": (
        Kernel(bandwidths=H),
        {"period": 1},
        [slow.parzen(GAUSS, h, lambda y: [y + turn for turn in range(-4, 5)]) for h in H],
        (0, 1),
        1e-3,
    ),
    **{
        name: (
            Projection(name, DIMENSIONS),
            UNIT,
            [slow.series(getattr(slow, name), [1] * d) for d in DIMENSIONS],
            (0, 1),
            1e-6,
        )
        for name in ("fourier", "cosine", "legendre", "haar")
    },
    "own basis": (
        Projection([lambda x, j=j: x**j for j in range(4)]),
        UNIT,
        [slow.series(slow.legendre, [1] * d) for d in range(1, 5)],
        (0, 1),
        1e-6,
    ),
    "pinsker": (
        Pinsker(TAPERS),
        UNIT,
        [slow.series(slow.fourier, [1, *np.repeat(t, 2)]) for t in TAPERS],
        (0, 1),
        1e-6,
    ),
    "regular": (Regular([2, 5, 8]), UNIT, [slow.histogram(np.linspace(0, 1, d + 1)) for d in (2, 5, 8)], (0, 1), 1e-9),
    "partitions": (Partitions(EDGES), UNIT, [slow.histogram(edges) for edges in EDGES], (0, 1), 1e-9),
    "linear": (
        Linear({"a": lopsided, "b": slow.parzen(GAUSS, 0.2)}),
        {},
        [lopsided, slow.parzen(GAUSS, 0.2)],
        LINE,
        1e-4,
    ),
    "mixed": (
        [
            Regular([3, 8]),
            Projection("cosine", [4]),
            Kernel(bandwidths=[0.1]),
            Linear({"f": slow.series(slow.fourier, [1] * 3)}),
        ],
        UNIT,
        [
            *(slow.histogram(np.linspace(0, 1, d + 1)) for d in (3, 8)),
            slow.series(slow.cosine, [1] * 4),
            slow.parzen(GAUSS, 0.1, mirrored),
            slow.series(slow.fourier, [1] * 3),
        ],
        (0, 1),
        2e-3,
    ),
}
METHODS = [
    {"method": "vfold", "folds": FOLDS},
    {"method": "vfold", "folds": FOLDS, "target": "penalty", "C": 1.3},
    {"method": "loo"},
    {"method": "lpo", "p": 2},
    {"method": "lpo", "p": 2, "target": "penalty", "C": 0.8},
    {"method": "penalty", "C": 1.5},
    {"method": "pco"},
]


@pytest.mark.parametrize("name", CASES)
def test_criteria_equal_their_definitions(name):
    family, options, kernels, ends, tolerance = CASES[name]
    estimators, model = slow.Estimators(kernels, X, *ends), DensitySelection(X, family=family, **options)
    for method in METHODS:
        want, result = estimators.criterion(**method), model.fit(**method)
        np.testing.assert_allclose(
            result.selection.criterion, want, atol=tolerance * np.abs(want).max(), err_msg=str(method)
        )
        assert want[result.selected] <= want.min() + tolerance * np.abs(want).max()


@pytest.mark.parametrize("target", ["loss", "penalty"])
@pytest.mark.parametrize(
    ("options", "odds"),
    [
        ({"method": "holdout", "p": 4}, 2.5),
        ({"method": "montecarlo", "p": 4, "B": 7}, 2.5),
        ({"method": "vfold", "V": 4, "repeats": 3}, 3),
    ],
)
def test_random_splits_equal_refitting(options, odds, target):
    model = DensitySelection(X, family=Partitions(EDGES))
    splits = draw_splits(Scheme.of(**options), model.problem.binned, model.problem.binned.generator(9))
    tests = [np.flatnonzero(weights) for batch in splits.batches for weights in batch]
    assert {len(test) for test in tests} == ({3, 4} if "V" in options else {4})
    want = slow.Estimators(CASES["partitions"][2], np.sort(X)).resampled(tests, odds, target)
    np.testing.assert_allclose(model.fit(**options, target=target, rng=9).selection.criterion, want, rtol=1e-9)


@pytest.mark.parametrize("method", [{"method": "vfold", "folds": FOLDS}, {"method": "penalty"}, {"method": "pco"}])
def test_weights_enter_the_criterion(method):
    weights = np.random.default_rng(1).uniform(0.2, 3, len(X))
    want = slow.Estimators(CASES["partitions"][2], X, weights=weights).criterion(**method)
    got = DensitySelection(X, family=Partitions(EDGES), weights=weights).fit(**method).selection.criterion
    np.testing.assert_allclose(got, want, rtol=1e-9)


def test_cross_validation_is_an_inflated_penalty_for_projections(rng):
    model = DensitySelection(rng.beta(2, 3, 200), family=Projection("cosine", range(1, 12)), support=(0, 1))
    penalised = model.fit(method="vfold", V=5, target="penalty", C=1 + 1 / 8)
    np.testing.assert_allclose(model.fit(method="vfold", V=5).selection.criterion, penalised.selection.criterion)


def test_partitions_are_counted_exactly_in_large_samples(rng):
    x, folds = rng.beta(2, 3, 150_000), np.arange(150_000) % 3
    result = DensitySelection(x, family=Partitions(EDGES)).fit(method="vfold", folds=folds)
    for edges, got in zip(EDGES, result.selection.criterion, strict=True):
        heights = [
            [np.histogram(x[rows], edges, density=True)[0] for rows in (folds != v, folds == v)] for v in range(3)
        ]
        assert got == pytest.approx(np.mean([(t * (t - 2 * e)) @ np.diff(edges) for t, e in heights]), rel=1e-10)


def test_binned_kernel_criteria_match_exact_ones(rng):
    x, bandwidths = rng.standard_t(5, 40_000), np.array([0.03, 0.1, 0.4])
    got = DensitySelection(x, family=Kernel(bandwidths=bandwidths)).fit(method="penalty").selection.criterion
    t = np.arange(0.025, 200, 0.05)  # Parseval's identity, with the exact characteristic function
    power = np.concatenate([np.abs(np.exp(1j * np.outer(part, x)).mean(axis=1)) ** 2 for part in np.split(t[:400], 8)])
    power = np.append(power, np.full(len(t) - 400, 1 / len(x)))
    damping = np.exp(-0.5 * np.outer(bandwidths, t) ** 2)
    want = (damping**2 - 2 * damping) @ power * 0.05 / np.pi + 2 * GAUSS(0) / bandwidths / len(x)
    np.testing.assert_allclose(got, want, rtol=1e-3)


def test_a_users_penalty_sees_the_table(rng):
    x = rng.beta(2, 3, 100)
    model = DensitySelection(x, family=Regular(range(1, 15)), support=(0, 1))
    table = model.fit(method="penalty", penalty=lambda t: t["cells"] / 100, C=3).candidates
    np.testing.assert_allclose(table["criterion"], table["empirical_risk"] + 0.03 * table["cells"])
    with pytest.raises(StatselError, match="cells"):
        model.fit(method="penalty", penalty=lambda t: t["bandwidth"])


def test_the_path_of_winners_is_the_argmin_at_every_factor(rng):
    shape = rng.random(60)
    risk = -np.sqrt(shape) + 0.05 * rng.normal(size=60)
    factors, winners = winners_by_factor(risk, shape)
    for factor in np.linspace(0.01, 8, 200):
        assert winners[factors.searchsorted(factor) - 1] == (risk + factor * shape).argmin()


def test_the_slope_heuristic_recovers_the_optimal_penalty(rng):
    ratios = []
    for _ in range(15):
        model = DensitySelection(rng.beta(3, 3, 2000), family=Projection("cosine", range(1, 301)), support=(0, 1))
        slope, optimal = (model.fit(method=method).selection for method in ("slope", "penalty"))
        risk = optimal.scores[0].empirical_risk[-1]
        ratios.append((slope.criterion[-1] - risk) / (optimal.criterion[-1] - risk))
    assert np.median(ratios) == pytest.approx(1, abs=0.1)


def test_a_negative_minimal_penalty_is_noted(rng):
    def humps(u):
        return GAUSS(u - 3) + GAUSS(u + 3)

    model = DensitySelection(rng.normal(size=300), family=Kernel(humps))
    assert any("not positive" in note for note in model.fit(method="slope").notes)


@pytest.mark.parametrize("size", [25, 200, 600])
def test_default_bandwidths_are_scored_as_the_exact_sums_score_them(size):
    x = np.random.default_rng(size).beta(2, 4, size)
    result = DensitySelection(x, family="kernel").fit("loo")
    squares = np.subtract.outer(x, x) ** 2
    for bandwidth, criterion in result.candidates[["bandwidth", "criterion"]].to_numpy()[::6]:
        norm = np.exp(-squares / (4 * bandwidth**2)) / np.sqrt(4 * np.pi) / bandwidth
        kernel = np.exp(-squares / (2 * bandwidth**2)) / np.sqrt(2 * np.pi) / bandwidth
        left_out_norms = norm.sum() - 2 * norm.sum(axis=1) + norm.diagonal()
        exact = np.mean(left_out_norms / (size - 1) ** 2 - 2 * (kernel.sum(axis=1) - kernel.diagonal()) / (size - 1))
        assert criterion == pytest.approx(exact, rel=1e-3)
