"""`python -m mptalg`."""

from mptalg.cli.main import run

run()
