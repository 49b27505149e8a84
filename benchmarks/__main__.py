"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all. They need a quiet machine."""

import subprocess
import sys

NAMES = (
    "life_cycles",
    "mixed",
    "commands",
    "scenarios",
    "depth",
    "placement",
    "kubernetes",
    "placed_drain",
    "adapter_memory",
    "dashboard",
    "simulate",
    "soak",
)


def main(names: list[str]) -> int:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no such benchmark: {', '.join(sorted(unknown))}. There are {', '.join(NAMES)}")
    failures = 0
    for name in names or NAMES:
        print(f"\n== {name}", flush=True)
        failures += bool(subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode)
    return int(failures > 0)


sys.exit(main(sys.argv[1:]))
