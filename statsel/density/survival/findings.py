"""What was found in censored times."""

from dataclasses import dataclass

from statsel.data.findings import Finding
from statsel.recording.axis import Axis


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
    """Events that were recorded in periods of one `unit`."""

    axis: Axis
    unit: float

    def __str__(self) -> str:
        return (
            f"{self.axis.name} is recorded in steps of {self.axis.scale.describe_length(self.unit)}. Each event is "
            "taken to lie in the step that ends at its time, so survival at those times is as Kaplan–Meier reads it."
        )
