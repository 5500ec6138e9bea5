from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[1] / "reports" / "data"


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.fixture(scope="session")
def data():
    return lambda name: pd.read_csv(DATA / f"{name}.csv")
