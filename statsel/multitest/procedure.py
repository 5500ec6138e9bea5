"""The options of a fit, checked against each other and against the model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from statsel.errors import StatselError
from statsel.multitest.corrections import CORRECTIONS
from statsel.multitest.maximum import resample_count
from statsel.options import choice, probability
from statsel.subgaussian.fit import BOUNDED, guaranteed_method

if TYPE_CHECKING:
    from statsel.multitest.model import MultipleTest

ALTERNATIVES = ("two-sided", "larger", "smaller")
EFFECTS = ("difference", "ratio")
STUDENTISED = ("auto", "t", "permutation")
"""The tests that estimate their standard errors."""


@dataclass(frozen=True)
class Procedure:
    """A correction, a test and their options, with the defaults filled in."""

    method: str
    test: str | None
    alpha: float
    alternative: str
    B: int | None
    ratio: bool

    @property
    def sides(self) -> int:
        """The number of tails that share the level."""
        return 2 if self.alternative == "two-sided" else 1

    def shown(self, *, test: bool = True) -> dict[str, Any]:
        """Return the options for a printed call, with None for those left as they were."""
        return {
            "method": self.method, "test": self.test if test else None, "effect": "ratio" if self.ratio else None,
            "alpha": self.alpha, "alternative": None if self.sides == 2 else self.alternative, "B": self.B,
        }  # fmt: skip

    @classmethod
    def of(
        cls, model: "MultipleTest", method: Any, test: Any, alpha: Any, alternative: Any, B: Any, effect: Any
    ) -> "Procedure":
        """Return the procedure that the options of `MultipleTest.fit` ask for."""
        if model.matrix is None:
            given = {"method='maxT'": method == "maxT", "test": test is not None}
            given |= {"alternative": alternative != "two-sided", "effect": effect != "difference"}
            for option in (option for option, used in given.items() if used):
                raise StatselError(
                    f"{option} needs data, and only p-values were given. Leave it out, or test the data."
                )
            return cls.checked(method, None, alpha, alternative, B, effect)
        known = "sigma" if model.sigma is not None else "bounds" if model.bounds is not None else None
        test = test if test is None else choice("test", test, (*STUDENTISED, "betting", *BOUNDED))
        if known and (test in STUDENTISED or method == "maxT"):
            raise StatselError(
                f"{known} does not apply to t-tests or to method='maxT', which estimate the spread. "
                f"Leave {known} out, or leave out test and method."
            )
        test = guaranteed_method("test", test, model.sigma, model.bounds)
        # The maximum has always allowed for skewness, so only a correction of p-values gets the plain t-tests.
        test = "auto" if test == "t" and method in (None, "maxT") else test
        return cls.checked(method, test, alpha, alternative, B, effect)

    @classmethod
    def checked(cls, method: Any, test: str | None, alpha: Any, alternative: Any, B: Any, effect: Any) -> "Procedure":
        """Return the procedure for a `test` that is already settled."""
        alpha, alternative = probability("alpha", alpha), choice("alternative", alternative, ALTERNATIVES)
        default = "maxT" if test in STUDENTISED else "holm"
        method = default if method is None else choice("method", method, ("maxT", *CORRECTIONS))
        if method == "maxT" and test not in STUDENTISED:
            raise StatselError(
                f"method='maxT' resamples t statistics, not those of {test!r}. Use method='holm' with it."
            )
        if method != "maxT" and (B is not None or test == "permutation"):
            option = "B" if B is not None else "test='permutation'"
            raise StatselError(
                f"{option} applies to method='maxT' only, and {method!r} resamples nothing. Leave it out."
            )
        count = resample_count(B, alpha) if method == "maxT" else None
        return cls(method, test, alpha, alternative, count, choice("effect", effect, EFFECTS) == "ratio")
