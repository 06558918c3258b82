import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import scipy.sparse as sp


@pytest.fixture
def rows():
    return sp.random_array((60, 40), density=0.3, rng=0, format="csr")


@pytest.fixture
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def script():
    """Runs Python in a process of its own, and returns what it printed."""

    def run(text):
        done = subprocess.run(
            [sys.executable, "-c", text], capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def command():
    """Runs the command that was installed with the package, and returns its table."""

    def run(*arguments):
        printed = subprocess.check_output(["lacuna", *arguments], encoding="utf-8")
        return pd.read_csv(io.StringIO(printed), sep="\t", keep_default_na=False, na_values=[""])

    return run
