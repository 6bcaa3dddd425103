"""The `gibbous` command."""

import signal
import sys

from . import _gibbous


def main() -> int:
    # The command handles Ctrl-C itself, and Python's handler would add a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _gibbous.main(["gibbous", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
