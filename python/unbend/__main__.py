"""The `unbend` command, as the wheel installs it."""

import signal
import sys

from ._native import command


def main() -> int:
    """Run the command on this process's arguments, and return its exit status."""
    # Python's handler would hold Ctrl-C back until the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(["unbend", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
