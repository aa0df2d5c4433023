"""`python -m mptalg`."""

from mptalg.cli.main import main

main()
