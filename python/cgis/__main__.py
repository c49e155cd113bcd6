"""The `cgis` command. It starts without NumPy, which only programs' data needs."""

import os
import signal
import sys

from cgis import _native


def main() -> int:
    """Does what the command line says, and returns the exit status."""
    # The command has its own way with Ctrl+C, unless it was started to ignore that.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The language server starts its worker by this file. With `-m`, Python would
    # import from the user's folder.
    script = os.path.abspath(__file__)
    return _native.command(["cgis", *sys.argv[1:]], sys.executable, script)


if __name__ == "__main__":
    sys.exit(main())
