"""python -m tools.chaos.machines [--seed S] [--faults N]"""

import argparse
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from tools.chaos.machines.run import run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.chaos.machines", description="Kills and freezes machines.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="chooses the faults and the work")
    parser.add_argument("--faults", type=int, default=60, help="how many kills and freezes")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="tidegate-chaos-"))
    print(f"seed {options.seed}; logs are in {folder}, which is kept if the run fails", flush=True)
    audit = run(folder, options.seed, options.faults, lambda text: print(text, flush=True))
    print(", ".join(f"{count} {what}" for what, count in sorted(audit.counts.items())))
    if audit.violations:
        print(*(f"FAILED: {violation}" for violation in audit.violations), sep="\n")
        return 1
    print("passed: nothing was lost, no GPU was given twice, no two attempts overlapped, and verify agrees")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
