"""The plots that only a terminal gets. They need the built binary, which UNBEND may name."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

pty = pytest.importorskip("pty")

ROOT = Path(__file__).parents[2]


def on_a_terminal(verb, *options):
    ours, theirs = pty.openpty()
    binary = os.environ.get("UNBEND", ROOT / "target" / "debug" / "unbend")
    command = [binary, verb, "boxcox(volume) ~ girth", ROOT / "examples" / "trees.csv", *options]
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs), open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while more := terminal.read(4096):
                shown += more
    return shown.decode()


@pytest.mark.parametrize(("verb", "title"), [("check", "Normal plot"), ("profile", "Log-likelihood against λ")])
def test_a_terminal_gets_the_plot_unless_json_is_asked_for(verb, title):
    assert title in on_a_terminal(verb)
    assert title not in on_a_terminal(verb, "--json")


def test_the_page_is_not_poured_into_a_terminal():
    assert "-o report.html" in on_a_terminal("report")
