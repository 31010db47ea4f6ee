"""`python -m rarefault`."""

from rarefault.cli import main

main()
