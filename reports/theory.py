"""The theory behind the selection, reproduced by simulation in one report.

It holds a published table of oracle ratios, the phase transition at the minimal penalty, and the ordering of the
resampling schemes. Run it with --quick for a rough version in a few seconds.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

import statsel as ss
from statsel import densities
from statsel.families import Kernel, Regular
from statsel.studies import published

OUTPUT = Path(__file__).parent / "output"
N = 500
KAPPAS = (-0.5, -0.25, 0.25, 0.5, 1, 2)
SHIFT = 2.5  # two bells this far from the centre make the minimal penalty negative


def two_bells(u):
    return np.exp(-((u - SHIFT) ** 2) / 2) + np.exp(-((u + SHIFT) ** 2) / 2)


def published_table(replicates):
    for setting in published.RATIOS:
        result = published.reproduce(setting, replicates)
        table = published.against_paper(setting, result)
        yield (
            "Arlot and Lerasle (2016, Table 2) simulated nine criteria on 2,268 histograms. The labels carry their "
            f"oracle ratios for setting {setting}. The largest gap to ours is {table['z'].abs().max():.1f} standard "
            "errors, counting the noise of both tables."
        )
        labels = tuple(f"{name} (paper: {ratio:.2f})" for name, ratio in table["published"].items())
        yield f"The published table, setting {setting}", replace(result, labels=labels)


def transition(title, study, minimal, variance, replicates):
    """Select with the penalty minimal + κ·variance, where both are functions of the table of candidates."""
    methods = {
        f"κ = {kappa:g}": {"method": "penalty", "penalty": lambda t, k=kappa: minimal(t) + k * variance(t)}
        for kappa in KAPPAS
    }
    result = study.run(methods, replicates=replicates)
    ratios = result.params
    yield (
        f"{title}. With the minimal penalty plus κ times the variance term, theory says that κ < 0 overfits and that "
        f"κ > 0 obeys an oracle inequality. The oracle ratio is {ratios['κ = -0.25']:.1f} at κ = -0.25, "
        f"{ratios['κ = 0.25']:.1f} at κ = 0.25 and {ratios['κ = 1']:.1f} at κ = 1."
    )
    yield title, result


def transitions(replicates):
    histograms = ss.OracleStudy(stats.beta(2, 4), N, family=Regular(bins=range(1, N // 2)), support=(0, 1))

    def cells(table):
        return table["cells"] / N

    yield from transition("The phase transition for projections", histograms, cells, cells, replicates)

    stretch = np.hypot(1, SHIFT)  # the kernel is scaled to unit variance
    height = stretch * stats.norm.pdf(SHIFT)
    roughness = stretch * (1 + np.exp(-(SHIFT**2))) / (4 * np.sqrt(np.pi))
    kernel = Kernel(two_bells, bandwidths=np.geomspace(0.005, 1, 12))
    yield from transition(
        f"The phase transition for a kernel whose minimal penalty is {2 * height - roughness:.2f}/(nh)",
        ss.OracleStudy(densities.gaussian, N, family=kernel),
        lambda table: (2 * height - roughness) / (N * table["bandwidth"]),
        lambda table: roughness / (N * table["bandwidth"]),
        replicates,
    )


def ordering(replicates):
    methods = {
        "hold-out": {"method": "holdout", "p": N // 5},
        "Monte-Carlo": {"method": "montecarlo", "p": N // 5, "B": 5},
        "V-fold": {"method": "vfold", "V": 5},
        "leave-p-out": {"method": "lpo", "p": N // 5},
    }
    study = ss.OracleStudy(stats.beta(2, 4), N, family=Regular(bins=range(1, 81)), support=(0, 1))
    result = study.run(methods, replicates=replicates)
    yield (
        "These four schemes all train on four fifths of the data, so they have the same bias. Theory orders them by "
        f"variance as {', '.join(methods)}, from worst to best. By simulated risk the order is "
        f"{', '.join(result.summary_frame()['risk'].sort_values(ascending=False).index)}."
    )
    yield "The ordering of the schemes", result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use few samples")
    table, phases, schemes = (30, 6, 100) if parser.parse_args().quick else (published.REPLICATES, 200, 5000)
    parts = [*published_table(table), *transitions(phases), *ordering(schemes)]
    OUTPUT.mkdir(exist_ok=True)
    print(*(part for part in parts if isinstance(part, str)), sep="\n\n")
    print(ss.Report(parts, title="The theory of estimator selection, by simulation").save(OUTPUT / "theory.html"))


if __name__ == "__main__":
    main()
