"""Finds the Chromium that the dashboard's tests drive. conda-forge has none, so it comes from the system.

`python -m tools.browser` installs Debian's if there is none and it runs as root, as in CI.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

_NAMES = [
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
_MISSING = (
    "The dashboard's tests need Chromium or Chrome. Install it (on Debian: sudo apt-get install chromium), "
    "or set CHROMIUM to its path."
)


def find() -> str | None:
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _NAMES
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright: Any) -> Any:
    if not (path := find()):
        raise FileNotFoundError(_MISSING)
    return playwright.chromium.launch(executable_path=Path(path), args=_OFFLINE)


def _install() -> None:
    print("Installing chromium with apt-get", file=sys.stderr)
    apt = ["apt-get", "-qq", "-o", "Acquire::Retries=3", "-o", "DPkg::Lock::Timeout=300"]
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    # An update fails if any one source does, and the others may well be enough.
    subprocess.run([*apt, "update"], env=env, check=False)
    install = [*apt, "install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core"]
    subprocess.run(install, env=env, stdout=subprocess.DEVNULL, check=False)


if __name__ == "__main__":
    if not find() and os.geteuid() == 0 and shutil.which("apt-get"):
        _install()
    if not find():
        sys.exit(_MISSING)
