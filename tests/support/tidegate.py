"""Runs the installed `tidegate` command as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tools.processes import Process

PROGRAM = Path(sys.executable).with_name("tidegate")


class Tidegate:
    """Commands and long-running processes against one Redis, with `folder` as their working directory."""

    def __init__(self, redis_url, folder):
        self.redis_url = redis_url
        self.folder = folder
        self.env = {"TIDEGATE_REDIS_URL": redis_url, "PYTHONUNBUFFERED": "1"}
        self.processes = []

    def run(self, *args, stdin="", check=True, env=None, timeout_s=120):
        """Runs a command to its end and returns the CompletedProcess. With `check`, it must exit 0."""
        result = subprocess.run(
            [PROGRAM, *map(str, args)],
            input=stdin,
            env={**os.environ, **self.env, **(env or {})},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=timeout_s,
        )
        assert not check or result.returncode == 0, f"tidegate {args} exited {result.returncode}: {result.stderr}"
        return result

    def json(self, *args):
        return json.loads(self.run(*args, "-o", "json").stdout)

    def start(self, *args, env=None):
        """Starts a long-running process, which is stopped when the test ends."""
        log_path = self.folder / f"tidegate-{len(self.processes)}.log"
        process = Process([PROGRAM, *args], log_path, {**self.env, **(env or {})}, self.folder)
        self.processes.append(process)
        return process

    def logs(self):
        return "\n".join(f"$ {' '.join(process.command[1:])}\n{process.log()[-6000:]}" for process in self.processes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.stop()
