"""The adaptive estimate beside the textbook one."""

from collections.abc import Callable

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.density.univariate.families.kernel import Kernel
from statsel.report.numbers import format_value
from statsel.selection.diagnostics.covariance import FoldCovariance
from statsel.selection.diagnostics.oracle import TIE_ERRORS
from statsel.selection.loop import Fit, choose
from statsel.selection.resampling import Splits
from statsel.selection.scheme import Scheme


def against_one_bandwidth(binned: UnivariateData, losses: Floats, folds: Scheme, draw: Callable[[], Splits]) -> str:
    """Compare held-out `losses` with those of the bandwidth that does best on the same folds, which favours it."""
    selection, (path,), _ = choose([Kernel()], binned, Fit(folds, None, 0, {}), draw)
    rival = np.concatenate([path.split_risks(batch)[0][:, selection.index] for batch in draw().batches])
    gain = float(rival.mean() - losses.mean())
    error = float(np.sqrt(FoldCovariance(np.column_stack([losses, rival]), folds.V, 0).variances()[1]))
    verdict = "about as well as" if abs(gain) <= TIE_ERRORS * error else "better than" if gain > 0 else "worse than"
    bandwidth = binned.axis.scale.describe_length(selection.tuning["bandwidth"])
    return (
        f"On held-out data the estimate does {verdict} the best single bandwidth, {bandwidth}: its squared error is "
        f"{'lower' if gain > 0 else 'higher'} by {format_value(abs(gain), 2)} "
        f"(standard error {format_value(error, 2)})."
    )
