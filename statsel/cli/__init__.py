"""The command line."""

from statsel.cli.commands import main

__all__ = ["main"]
