"""The outside programs that read reports: a browser, pdflatex and poppler."""

import os
import shutil
import subprocess

import pytest

CHROMIUM_FLAGS = (
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
)  # fmt: skip


def run(program, *arguments, cwd=None):
    """Run `program`. Without it the test is skipped, except in CI, where it fails."""
    if not (found := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{program} is not installed")
    done = subprocess.run([found, *arguments], cwd=cwd, capture_output=True, text=True, errors="replace", timeout=180)
    assert done.returncode == 0, (done.stdout + done.stderr)[-2000:]
    return done


def pdf_text(path):
    return " ".join(run("pdftotext", path, "-").stdout.split())


def compile_latex(path):
    """Return the text of the compiled document and pdflatex's log."""
    run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", path.name, cwd=path.parent)
    return pdf_text(path.with_suffix(".pdf")), path.with_suffix(".log").read_text(errors="replace")


def chromium(page, *flags):
    """Open a local page, and return the finished process."""
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile = f"--user-data-dir={page.parent / 'profile'}"
    return run("chromium", *CHROMIUM_FLAGS, *as_root, profile, *flags, page.as_uri())
