"""Make docs/report.png, the first two pages of a PDF report: `python benchmarks/report_picture.py`.

It needs pdftoppm, from poppler.
"""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from PIL import Image, ImageOps

import statsel as ss

ROOT = Path(__file__).resolve().parents[1]
DPI = 100
COLOURS = 256  # enough for smooth text and pale tints
MARGIN = 12  # pixels of grey around each page


def pages(folder: Path) -> list[Image.Image]:
    faithful = pd.read_csv(ROOT / "reports" / "data" / "faithful.csv")
    formulas = "waiting ~ 1", "waiting ~ eruptions"
    results = [ss.DensitySelection.from_formula(formula, faithful).fit() for formula in formulas]
    labels = {"waiting": "the wait (minutes)", "eruptions": "the last eruption (minutes)"}
    pdf = ss.Report(results, title="The wait between eruptions of Old Faithful", labels=labels).save(
        folder / "report.pdf"
    )
    subprocess.run(["pdftoppm", "-png", "-r", str(DPI), "-l", "2", pdf, folder / "page"], check=True)
    return [ImageOps.expand(Image.open(path), MARGIN, "#dfe3e8") for path in sorted(folder.glob("page*.png"))]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        left, right = pages(Path(folder))
    spread = Image.new("RGB", (2 * left.width - MARGIN, left.height))
    spread.paste(left)
    spread.paste(right, (left.width - MARGIN, 0))
    path = ROOT / "docs" / "report.png"
    spread.quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    print(f"Wrote {path} ({path.stat().st_size / 1000:.0f} kB)")


if __name__ == "__main__":
    main()
