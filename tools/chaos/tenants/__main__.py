"""python -m tools.chaos.tenants [--seed S] [--actions N]"""

import argparse
import secrets
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from tools.chaos.tenants.run import USERS, run
from tools.kubernetes.control_plane import ControlPlane


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.chaos.tenants", description="Audits pods against quota.")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="chooses what the tenants do")
    parser.add_argument("--actions", type=int, default=1500, help="how many things they do")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="tidegate-tenants-"))
    print(f"seed {options.seed}; logs are in {folder}, which is kept if the run fails", flush=True)
    with (
        ControlPlane(folder / "kubernetes", users={user: ["users"] for user in USERS}) as plane,
        (folder / "actions.log").open("w") as actions,
    ):
        auditor = run(plane, folder, options.seed, options.actions, partial(print, file=actions, flush=True))
    print(", ".join(f"{count} {what}" for what, count in auditor.counts.items()))
    for violation in auditor.violations:
        print(f"FAILED: {violation}")
    if not auditor.violations:
        print("passed: no pod ran beyond the quota, nothing was written in a loop, and nothing was left")
        shutil.rmtree(folder)
    return 1 if auditor.violations else 0


if __name__ == "__main__":
    sys.exit(main())
