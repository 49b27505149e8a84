"""Installed outside the checkout, from a wheel and from a git URL, the package runs its main job."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.paths import ROOT
from tools.processes import Process

pytestmark = [pytest.mark.server, pytest.mark.timeout(900)]


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of the working tree would hold, so that a file that git ignores is missed here too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("engine", "adapters", "workers", "cli"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (entry for entry in ROOT.iterdir() if entry.is_file() and entry.name != ".git"):
        shutil.copy(file, folder)
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run("git", *identity, "commit", "--quiet", "--no-verify", "--message", "All", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """An empty virtual environment. Both installations use it, so that the dependencies are fetched once."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_queues_admits_and_runs_a_command(repository, environment, tmp_path, source, monkeypatch):
    pip = [sys.executable, "-m", "pip", "--python", environment / "python", "--disable-pip-version-check", "--quiet"]
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", repository)
        (requirement,) = (tmp_path / "dist").iterdir()
    run(*pip, "uninstall", "--yes", "tidegate")
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", requirement)

    for variable in ("TIDEGATE_REDIS_URL", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "workers.py").write_text("def double(number):\n    return 2 * number\n")
    tidegate = environment / "tidegate"
    with Process([tidegate, "dev", "-c", 1, "--allow-module", "workers"], tmp_path / "dev.log", cwd=tmp_path) as dev:
        dev.wait_until(lambda: "Ready." in dev.log(), "tidegate dev to be ready")
        with build_opener(ProxyHandler({})).open(re.search(r"Dashboard: +(\S+)", dev.log())[1]) as page:
            assert page.headers.get_content_type() == "text/html"
        run(tidegate, "create", "queue", "team-a", "--cpu", 2, cwd=tmp_path)
        assert run(tidegate, "submit", "-q", "team-a", "--wait", "--", "echo", "hello", cwd=tmp_path) == "hello\n"
        call = "import tidegate.engine as e; print(e.Client().submit_function('workers:double', [21], queue='team-a')"
        result, path = run(environment / "python", "-c", f"{call}.result(), e.__file__)", cwd=tmp_path).split()
    assert result == "42"
    assert Path(path).is_relative_to(environment.parent)
    assert "submit" in run(tidegate, "--help", cwd=tmp_path)
    assert "CustomResourceDefinition" in run(tidegate, "manifests", "crds", cwd=tmp_path)
