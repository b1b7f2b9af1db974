import functools
import json
import os
import subprocess
from pathlib import Path

import pytest
from support import make_frame


@pytest.fixture
def frame():
    return make_frame()


@pytest.fixture(scope="session")
def csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "rows.csv"
    make_frame().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def command():
    """Runs the `unbend` binary."""
    binary = os.environ.get("UNBEND", Path(__file__).parents[2] / "target/debug/unbend")
    return functools.cache(lambda *arguments: subprocess.run([binary, *arguments], capture_output=True, text=True))


@pytest.fixture(scope="session")
def command_json(command, csv):
    """The JSON of a verb, a model and options, on the shared data."""

    def run(verb, model, *options):
        done = command(verb, model, csv, *options, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
