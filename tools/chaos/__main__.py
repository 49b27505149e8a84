"""python -m tools.chaos [--seed S] [--faults N]"""

import argparse
import secrets
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tools.chaos.run import run
from tools.kubernetes.control_plane import ControlPlane

_COUNTED = ("kills", "freezes", "acknowledged", "command starts", "Job starts", "Evicted", "Retried", "LeaderElected")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.chaos", description="Kills and freezes real processes.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="chooses the faults and the work")
    parser.add_argument("--faults", type=int, default=110, help="how many kills and freezes")
    options = parser.parse_args()
    folder, began = Path(tempfile.mkdtemp(prefix="tidegate-chaos-")), time.monotonic()

    def say(text: str) -> None:
        print(f"{time.monotonic() - began:6.1f} s  {text}", flush=True)

    say(f"seed {options.seed}; logs are in {folder}, which is kept if the run fails")
    with ControlPlane(folder / "kubernetes") as plane:
        audit = run(plane, folder, options.seed, options.faults, say)
    say(", ".join(f"{audit.counts[what]} {what}" for what in _COUNTED))
    say("most CPUs in use in a cohort: " + ", ".join(f"{peak} by {who}" for who, peak in sorted(audit.peaks.items())))
    for violation in audit.violations:
        say(f"FAILED: {violation}")
    if not audit.violations:
        say("passed: nothing was lost, nothing ran over quota, no attempt started twice, and verify agrees")
        shutil.rmtree(folder)
    return 1 if audit.violations else 0


if __name__ == "__main__":
    sys.exit(main())
