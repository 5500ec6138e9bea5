"""California's schools in 2000, from a sample that holds too many middle and high schools unless it is weighted."""

from pathlib import Path

import pandas as pd

import statsel as ss

HERE = Path(__file__).resolve().parent
TYPES = {"E": "elementary", "M": "middle", "H": "high school"}

schools = pd.read_csv(HERE / "data" / "schools.csv").rename(columns={"api00": "score", "enroll": "pupils"})
schools["type"] = pd.Categorical(schools["stype"].map(TYPES), list(TYPES.values()))

state = ss.RobustMean.from_formula("pupils + score ~ 1", schools, weights="pw").fit()
by_type = ss.RobustMean.from_formula("pupils + score ~ type", schools, weights="pw").fit()
print("Without the weights:", schools[["pupils", "score"]].mean(), state.summary(), sep="\n")

(HERE / "output").mkdir(exist_ok=True)
sections = [("The whole state", state), ("Each type of school", by_type), ("Do the types differ?", by_type.pairwise())]
report = ss.Report(sections, title="The size and the scores of California's schools")
for suffix in ("html", "pdf"):
    report.save(HERE / "output" / f"survey.{suffix}")
