"""Make the pictures in docs/pictures/: `python benchmarks/manual_pictures.py`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

import statsel as ss
from statsel.families import Kernel

ROOT = Path(__file__).resolve().parents[1]
FAITHFUL = pd.read_csv(ROOT / "reports" / "data" / "faithful.csv")
WIDTH, DPI = 8.0, 100  # inches, and pixels to each
COLOURS = 64  # enough for smooth lines and pale tints


def panels(count: int, height: float = 2.8, **shared: bool) -> tuple[Figure, np.ndarray]:
    figure = Figure((WIDTH, height), layout="constrained")
    axes = figure.subplots(1, count, squeeze=False, **shared)[0]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def faithful() -> Figure:
    """The default estimate, inside its band."""
    figure, (ax,) = panels(1)
    ss.DensitySelection.from_formula("waiting ~ 1", FAITHFUL).fit().plot_band(ax)
    ax.set_xlabel("Wait for the next eruption (minutes)")
    return figure


def formulas() -> Figure:
    """The tutorial's fit by group, and its conditional density."""
    figure, (left, right) = panels(2, 3.2)
    data = FAITHFUL.assign(kind=np.where(FAITHFUL["eruptions"] > 3, "long", "short"))
    for formula, ax in (("waiting ~ 1 | kind", left), ("waiting ~ eruptions", right)):
        ss.DensitySelection.from_formula(formula, data).fit().plot(ax)
        ax.set_title(formula, family="monospace")
    left.set_ylim(0, 0.09)  # room for the legend
    return figure


def selection() -> Figure:
    """Too little smoothing, too much, and the criterion that chooses between them."""
    figure, (left, right) = panels(2, 3.0)
    eruptions, x = FAITHFUL["eruptions"], np.linspace(1, 6, 500)
    chosen = ss.DensitySelection(eruptions, family="kernel").fit(method="vfold", V=10)
    for bandwidth, verdict in ((0.03, "noisy"), (0.6, "blurred")):
        fit = ss.DensitySelection(eruptions, family=Kernel(bandwidths=[bandwidth])).fit()
        left.plot(x, fit.pdf(x), linewidth=1, label=f"{bandwidth}: {verdict}")
    left.plot(x, chosen.pdf(x), color="black", label=f"{chosen.params['bandwidth']:.2f}: selected")
    left.set(xlabel="eruptions", ylabel="density", ylim=(0, 1.3))
    left.legend(title="Bandwidth", frameon=False, fontsize="small", loc="upper center")
    chosen.plot_criterion(right)
    return figure


def families() -> Figure:
    """Three families on a sample from a density with a narrow peak on a broad one."""
    figure, axes = panels(3, 2.6, sharey=True)
    truth, x = ss.densities.kurtotic_unimodal, np.linspace(-3, 3, 1200)
    sample = truth.rvs(1000)
    for ax, family in zip(axes, ("auto", "kernel", "histogram"), strict=True):
        ax.fill_between(x, truth.pdf(x), color="0.85", linewidth=0)
        ax.plot(x, ss.DensitySelection(sample, family=family).fit().pdf(x), linewidth=1.2)
        ax.set_title(f'"{family}"', family="monospace")
    axes[0].set(ylabel="density", ylim=(0, None))
    return figure


def histograms() -> Figure:
    """The three kinds of cell on skewed data."""
    figure, axes = panels(3, 2.6, sharey=True)
    truth, x = stats.lognorm(0.8), np.linspace(0, 6, 400)
    sample = truth.rvs(2000, random_state=0)
    for ax, family in zip(axes, ("regular", "irregular", "dyadic"), strict=True):
        cells = ss.DensitySelection(sample, family=family).fit().cells
        widths = cells["upper"] - cells["lower"]
        ax.bar(cells["lower"], cells["density"], widths, align="edge", color="#9ec3e0", edgecolor="white", lw=0.5)
        ax.plot(x, truth.pdf(x), color="black", linewidth=1)
        ax.set(xlim=(0, 6), title=f"{family}: {len(cells)} cells")
    axes[0].set_ylabel("density")
    return figure


def main() -> None:
    for draw in (faithful, formulas, selection, families, histograms):
        path, buffer = ROOT / "docs" / "pictures" / f"{draw.__name__}.png", io.BytesIO()
        draw().savefig(buffer, dpi=DPI)
        Image.open(buffer).convert("RGB").quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
        print(f"Wrote {path} ({path.stat().st_size / 1000:.0f} kB)")


if __name__ == "__main__":
    main()
