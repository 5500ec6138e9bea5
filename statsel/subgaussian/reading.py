"""From the arguments of a model of means to its matrix."""

from typing import Any

from statsel.arrays import Floats
from statsel.data.design import Design
from statsel.data.formula import Formula
from statsel.data.frames import Frame, is_streamed
from statsel.data.matrix import Matrix, RowOptions
from statsel.errors import StatselError

OPTIONS = ("sigma", "bounds", "cluster", "weights", "freq_weights", "missing")


def read_matrix(formula: str | None, data: Any, subset: Any, options: dict[str, Any], *, bars: bool = True) -> Matrix:
    """Return the matrix of a formula, or without one of all the columns. `bars` allows groups after a |."""
    per_row, missing = RowOptions(*(options[name] for name in RowOptions._fields)), options["missing"]
    for name in (name for name in ("sigma", "bounds") if options[name] is not None):
        if is_streamed(data):
            raise refuse_streamed(name)
        if per_row.weights is not None:
            raise StatselError(
                f"{name} gives a guarantee for rows of equal weight only, so it cannot go with weights. "
                f"Leave {name} out, or use freq_weights if the weights are counts."
            )
    if not bars and formula is not None and "|" in str(formula) and _has_bar(formula, data, per_row):
        raise StatselError(
            f"In {formula!r}, | would ask for a separate family of tests in each group. "
            "Write 'y ~ group' to compare the groups, or keep one with subset=."
        )
    if is_streamed(data):
        from statsel.subgaussian.streamed import matrix_of_stream

        return matrix_of_stream(formula, data, subset, per_row, missing)
    if formula is None:
        return Matrix.of_data(data, per_row, missing)
    return Matrix.of_design(Design.build(formula, data, subset, per_row._asdict()), per_row, missing)


def _has_bar(formula: str, data: Any, per_row: RowOptions) -> bool:
    from statsel.data.parts import parts_of

    names = (parts_of(data) if is_streamed(data) else Frame(data)).names
    return bool(Formula.parse(formula, names, [name for name in per_row if isinstance(name, str)]).groups)


def known_limits(matrix: Matrix, options: dict[str, Any]) -> tuple[Floats | None, Floats | None]:
    """Return `sigma` for each column, and `bounds` in two rows. At most one of them is given."""
    sigma, bounds = options["sigma"], options["bounds"]
    if sigma is not None and bounds is not None:
        raise StatselError("sigma and bounds each give a guarantee of their own. Pass one of them.")
    return (
        None if sigma is None else matrix.per_column("sigma", sigma, "spread"),
        None if bounds is None else matrix.known_range(bounds),
    )


def shown_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options of a model for its printed call, with None for those left as they were."""
    return options | {"missing": None if options["missing"] == "drop" else options["missing"]}


def refuse_streamed(what: str) -> StatselError:
    """Return the error for something that needs the rows of data that are read in parts."""
    return StatselError(
        f"{what} needs all the rows at once, and these data are read in parts. Leave it out, or load the columns with "
        ".compute() or .to_table()."
    )
