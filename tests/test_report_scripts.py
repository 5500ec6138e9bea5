import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[1] / "reports"
ARGUMENTS = {"theory.py": ["--quick"]}


@pytest.mark.parametrize("script", sorted(path.name for path in FOLDER.glob("*.py")))
def test_each_script_writes_a_report(script, tmp_path):
    copy = shutil.copytree(FOLDER, tmp_path / "reports", ignore=shutil.ignore_patterns("output"))
    command = [sys.executable, copy / script, *ARGUMENTS.get(script, [])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    assert any(path.stat().st_size > 5000 for path in (copy / "output").iterdir() if path.is_file())
