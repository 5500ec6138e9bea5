"""Where the criteria and the families come from."""

from typing import NamedTuple

from statsel.selection.scheme import Scheme


class Source(NamedTuple):
    """A paper as a sentence cites it, and as the references list it."""

    cited: str
    reference: str


V_FOLD = Source(
    "Arlot and Lerasle, 2016",
    "Arlot, S. and Lerasle, M. (2016). Choice of V for V-fold cross-validation in least-squares density estimation. "
    "Journal of Machine Learning Research 17.",
)
LEAVE_ONE_OUT = Source(
    "Rudemo, 1982",
    "Rudemo, M. (1982). Empirical choice of histograms and kernel density estimators. Scandinavian Journal of "
    "Statistics 9.",
)
LEAVE_P_OUT = Source(
    "Celisse, 2014",
    "Celisse, A. (2014). Optimal cross-validation in density estimation with the L2-loss. Annals of Statistics 42.",
)
OPTIMAL_PENALTY = Source(
    "Lerasle et al., 2016",
    "Lerasle, M., Magalhães, N. and Reynaud-Bouret, P. (2016). Optimal kernel selection for density estimation. "
    "High Dimensional Probability VII.",
)
SLOPE = Source(
    "Birgé and Massart, 2007",
    "Birgé, L. and Massart, P. (2007). Minimal penalties for Gaussian model selection. Probability Theory and Related "
    "Fields 138.",
)
OVERFITTING = Source(
    "Lacour et al., 2017",
    "Lacour, C., Massart, P. and Rivoirard, V. (2017). Estimator selection: a new method with applications to kernel "
    "density estimation. Sankhya A 79.",
)
DYADIC = Source(
    "Akakpo, 2012",
    "Akakpo, N. (2012). Adaptation to anisotropy and inhomogeneity via dyadic piecewise polynomial selection. "
    "Mathematical Methods of Statistics 21.",
)
IRREGULAR = Source(
    "Rozenholc et al., 2010",
    "Rozenholc, Y., Mildenberger, T. and Gather, U. (2010). Combining regular and irregular histograms by penalized "
    "likelihood. Computational Statistics and Data Analysis 54.",
)
PARAMETRIC_START = Source(
    "Hjort and Glad, 1995",
    "Hjort, N. L. and Glad, I. K. (1995). Nonparametric density estimation with a parametric start. Annals of "
    "Statistics 23.",
)
AKAIKE_WEIGHTS = Source(
    "Buckland et al., 1997",
    "Buckland, S. T., Burnham, K. P. and Augustin, N. H. (1997). Model selection: an integral part of inference. "
    "Biometrics 53.",
)
BLOCK_THRESHOLDING = Source(
    "Cai, 1999",
    "Cai, T. T. (1999). Adaptive wavelet estimation: a block thresholding and oracle inequality approach. Annals of "
    "Statistics 27.",
)
AGREEMENT = Source(
    "Davies and Kovac, 2004",
    "Davies, P. L. and Kovac, A. (2004). Densities, spectral densities and modality. Annals of Statistics 32.",
)
COARSENING = Source(
    "Heitjan and Rubin, 1990",
    "Heitjan, D. F. and Rubin, D. B. (1990). Inference from coarse data via multiple imputation with application to "
    "age heaping. Journal of the American Statistical Association 85.",
)

FAMILIES = {"dyadic": DYADIC, "irregular": IRREGULAR}
_METHODS = {"loo": LEAVE_ONE_OUT, "lpo": LEAVE_P_OUT, "slope": SLOPE, "pco": OVERFITTING}


def of_criterion(scheme: Scheme, *, searched: bool) -> list[Source]:
    """Return the source of a criterion. The optimal penalty is that of fixed linear estimators, and of no search."""
    if scheme.method in (None, "penalty"):
        return [] if searched or scheme.penalty is not None else [OPTIMAL_PENALTY]
    if scheme.method == "slope" and not searched:
        return [SLOPE, OPTIMAL_PENALTY]
    return [V_FOLD if scheme.target == "penalty" else _METHODS.get(str(scheme.method), V_FOLD)]


def citing(sources: list[Source]) -> str:
    """Return the brackets that follow what comes from `sources`, or nothing."""
    return f" ({'; '.join(source.cited for source in sources)})" if sources else ""
