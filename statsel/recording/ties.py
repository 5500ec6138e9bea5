"""Kept until the joint model reads the recording."""

from statsel.recording.heaps import ATOM_RATIO

__all__ = ["ATOM_RATIO"]
