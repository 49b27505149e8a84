"""`make demo`: 30 one-CPU commands through a 10-CPU queue, on real RQ workers."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tidegate.engine import Client, TidegateError
from tidegate.engine.defaults import DEV_URL_FILE
from tools.processes import Process

COMMANDS = 30
QUOTA_CPUS = 10
QUEUES = Path(__file__).parent.parent / "examples" / "queues.yaml"
TIDEGATE = [sys.executable, "-m", "tidegate.cli"]

# Each command waits for the file named by its argument, so the table is printed while the first ten still run.
WORK = 'until [ -e "$0" ]; do sleep 0.2; done; sleep "$1"; echo "$TIDEGATE_WORKLOAD ran for $1 s"'
_DRAIN_TIMEOUT_S = 240


def show(url: str, *arguments: str) -> None:
    print(f"\n$ tidegate {' '.join(arguments)}", flush=True)
    subprocess.run([*TIDEGATE, *arguments], env={**os.environ, "TIDEGATE_REDIS_URL": url}, check=True)


def submit_burst(client: Client, go_file: Path) -> None:
    print(f"\nSubmitting {COMMANDS} commands of one CPU each to a queue of {QUOTA_CPUS} CPUs.")
    for number in range(1, COMMANDS + 1):
        command = ["sh", "-c", WORK, str(go_file), str(1 + number % 2)]
        client.submit_command(command, name=f"burst-{number:02}", queue="team-a", requests={"cpu": 1})


def drain(client: Client) -> Counter[str]:
    """Shows progress until all have finished: redrawn in place on a terminal, and otherwise a line for each change."""
    deadline, shown = time.monotonic() + _DRAIN_TIMEOUT_S, ""
    print()
    while time.monotonic() < deadline:
        states = Counter(workload.outcome or workload.state for workload in client.workloads())
        running, pending = states["Admitted"], states["Pending"]
        finished = COMMANDS - running - pending
        bar = "#" * finished + "=" * running + "." * pending
        if (line := f"[{bar}] {finished:2} finished, {running:2} running, {pending:2} pending") != shown:
            shown = line
            print(line, end="\r" if sys.stdout.isatty() else "\n", flush=True)
        if finished == COMMANDS:
            return states
        time.sleep(0.25)
    raise TimeoutError(f"the queue did not drain in {_DRAIN_TIMEOUT_S} s")


def run(folder: Path) -> bool:
    started = time.monotonic()
    arguments = ["dev", "-f", QUEUES, "--folder", folder, "--concurrency", QUOTA_CPUS, "--no-dashboard"]
    print(f"$ tidegate dev -f examples/queues.yaml --concurrency {QUOTA_CPUS} --no-dashboard", flush=True)
    with Process([*TIDEGATE, *arguments], folder / "dev.log") as dev:
        dev.wait_until(lambda: "Ready." in dev.log(), "tidegate dev to start")
        print(dev.log().partition("\n\n")[0])
        url = (folder / DEV_URL_FILE).read_text()
        with Client(url) as client:
            submit_burst(client, folder / "go")
            show(url, "get", "localqueues")
            (folder / "go").touch()
            states = drain(client)
        print(end="\n" if sys.stdout.isatty() else "")
        show(url, "logs", f"burst-{COMMANDS}")
        show(url, "get", "localqueues")
    print(f"\n{states['Succeeded']} of {COMMANDS} commands succeeded, in {time.monotonic() - started:.0f} s.")
    return states["Succeeded"] == COMMANDS


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each of our processes would compile every library anew.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="tidegate-demo-") as folder:
            sys.exit(0 if run(Path(folder)) else 1)
    except (TidegateError, RuntimeError, TimeoutError) as error:
        sys.exit(f"The demo failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
