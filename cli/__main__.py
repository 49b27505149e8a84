"""`python -m tidegate.cli`, by which `tidegate dev` starts its processes."""

from tidegate.cli.main import main

main(prog_name="tidegate")
