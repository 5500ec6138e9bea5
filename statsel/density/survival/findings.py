"""What was found in censored times."""

from dataclasses import dataclass

from statsel.data.findings import Finding
from statsel.recording.axis import Axis
from statsel.recording.outcomes import Outcomes


@dataclass(frozen=True)
class NeverAtRisk(Finding):
    """Rows that leave as they enter."""

    rows: int

    def __str__(self) -> str:
        what = (
            "1 row ends as it enters, so it was"
            if self.rows == 1
            else f"{self.rows:,} rows end as they enter, so they were"
        )
        return f"{what} never at risk and dropped."


@dataclass(frozen=True)
class WholePeriods(Finding):
    """Events that were recorded only at the `ends` of periods."""

    axis: Axis
    ends: Outcomes

    def __str__(self) -> str:
        first, second = self.ends.values[:2]
        steps = f"steps of {self.axis.scale.describe_length(second - first)}" if self.ends.even else "a few steps"
        return (
            f"{self.axis.name} is recorded in {steps}. Each event is taken to lie in the step that ends at its time, "
            "so survival at those times is as Kaplan–Meier reads it."
        )
