"""`python -m prc`."""

from prc.cli.main import run

run()
