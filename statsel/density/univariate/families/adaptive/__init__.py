"""The estimator behind family="auto": a parametric start, corrected where the data disagree."""
