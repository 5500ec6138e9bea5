"""Moved to statsel.recording.agreement."""

from statsel.recording.agreement import allowance

__all__ = ["allowance"]
