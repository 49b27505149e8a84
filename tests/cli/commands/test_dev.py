"""`tidegate dev`, the demo and the examples, on a private redis-server and on the embedded one."""

import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import sync_playwright

from tests.support.paths import ROOT
from tests.support.stack import run_cli
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tools import browser
from tools.servers import binary

pytestmark = pytest.mark.server


@pytest.fixture
def shell_only(tmp_path):
    """A PATH with no redis-server on it, whatever this machine has."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in ("sh", "sleep"):
        (folder / program).symlink_to(shutil.which(program))
    return str(folder)


@pytest.fixture
def with_redis_server(shell_only):
    return f"{shell_only}{os.pathsep}{Path(binary('redis-server')).parent}"


@pytest.fixture
def terminal(tmp_path):
    """In a copy of the examples, and with no Redis named."""
    with Tidegate("", shutil.copytree(ROOT / "examples", tmp_path / "examples")) as tidegate:
        yield tidegate


def start_dev(terminal, path, *options):
    dev = terminal.start("dev", "-c", "2", "--no-dashboard", *options, env={"PATH": path})
    dev.wait_until(lambda: "Ready." in dev.log(), "tidegate dev to be ready")
    return dev


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_demo_on_the_embedded_redis(shell_only):
    env = {**os.environ, "PATH": shell_only}
    done = subprocess.run([sys.executable, "-m", "tools.demo"], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "embedded fakeredis" in done.stdout
    assert ["team-a", "shared", "20", "10"] in [line.split() for line in done.stdout.splitlines()]
    assert "30 of 30 commands succeeded" in done.stdout


def test_the_examples_run(terminal, with_redis_server):
    dev = start_dev(terminal, with_redis_server, "-f", "queues.yaml", "--allow-module", "primes")
    assert "private redis-server" in dev.log()
    assert "another `tidegate dev`" in terminal.run("dev", check=False).stderr

    def python(script):
        env = {**os.environ, **terminal.env}
        return subprocess.check_output([sys.executable, script], cwd=terminal.folder, env=env, text=True)

    assert python("primes.py") == "17984 primes below 200000\n"
    assert python("reserve.py").endswith("epoch 2 done\n")
    assert "admitted by ClusterQueue shared" in terminal.run("submit", "-f", "job.yaml").stdout
    terminal.run("apply", "-f", "cohort.yaml")
    assert "admitted" in terminal.run("submit", "-q", "research", "--cpu", 8, "sleep", 600).stdout
    terminal.run("submit", "-q", "production", "--cpu", 4, "--wait", "sleep", 0)


@pytest.mark.parametrize("path", ["shell_only", "with_redis_server"])
def test_it_is_closed_to_others_and_its_link_just_works(terminal, request, path):
    dev = terminal.start("dev", "-c", "1", "-f", "queues.yaml", env={"PATH": request.getfixturevalue(path)})
    dev.wait_until(lambda: "Ready." in dev.log(), "tidegate dev to be ready")
    folder = terminal.folder / ".tidegate"
    url, password = (folder / "redis-url").read_text(), (folder / "redis-password").read_text()
    for wrong in (url.replace(f":{password}@", ""), url.replace(password, "guess")):
        assert "refused the login" in run_cli(wrong, "get", "workloads", code=1).output
    assert password not in dev.log()
    assert not any(password in " ".join(each.cmdline()) for each in psutil.Process(dev.pid).children(recursive=True))
    link = re.search(r"Dashboard: +(\S+)", dev.log())[1]
    for file in filter(Path.is_file, folder.rglob("*")):
        is_secret = any(each.encode() in file.read_bytes() for each in (password, link.partition("=")[2], "team-a"))
        assert not (is_secret and file.stat().st_mode & 0o077), file

    finds = "from tidegate.engine.defaults import default_redis_url as url; print(url())"
    assert password not in terminal.run("submit", "-q", "team-a", "--wait", "--", sys.executable, "-c", finds).stdout
    fails = ["sh", "-c", "echo out of $((6 * 7)) disks >&2; exit 3"]
    terminal.run("submit", "-q", "team-a", "--name", "broken", "--wait", "--", *fails, check=False)
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(link.partition("#")[0] + "api/workloads")
    with sync_playwright() as playwright, browser.launch(playwright) as chromium:
        page = chromium.new_page()
        page.goto(link)
        page.get_by_text("team-a").first.wait_for()
        assert "token" not in page.url
        page.goto(link.partition("#")[0] + "#/workloads/default/broken")
        page.get_by_text("out of 42 disks").wait_for()


def test_the_embedded_redis_keeps_its_data_even_for_a_real_one(terminal, shell_only, with_redis_server):
    ran = []
    for path, number in ((shell_only, signal.SIGKILL), (shell_only, signal.SIGINT), (with_redis_server, signal.SIGINT)):
        dev = start_dev(terminal, path, *([] if ran else ["-f", "queues.yaml"]))
        url = (terminal.folder / ".tidegate/redis-url").read_text()
        ran.append(f"run-{len(ran)}")
        run_cli(url, "submit", "-q", "team-a", "--name", ran[-1], "--wait", "--", "sh", "-c", f"echo {ran[-1]}")
        assert [run_cli(url, "logs", name).stdout.strip() for name in ran] == ran
        run_cli(url, "verify")
        family = psutil.Process(dev.pid).children(recursive=True)
        dev.send_signal(number)
        dev.popen.wait(60)
        eventually(lambda family=family: all(map(has_ended, family)), timeout_s=120)
    assert "a real Redis's data" in terminal.run("dev", env={"PATH": shell_only}, check=False).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_it_and_its_data_is_there_next_time(terminal, with_redis_server, number):
    dev = start_dev(terminal, with_redis_server, "-f", "queues.yaml")
    script = "echo up; [ $TIDEGATE_ATTEMPT = 2 ] || sleep 600"
    terminal.run("submit", "-q", "team-a", "--name", "long", "--cpu", 10, "sh", "-c", script)
    terminal.run("submit", "-q", "team-a", "--name", "next", "sh", "-c", "exit 0")
    eventually(lambda: terminal.run("logs", "long").stdout)
    family = psutil.Process(dev.pid).children(recursive=True)
    dev.send_signal(number)
    assert dev.popen.wait(60) == (0 if number == signal.SIGINT else -number)
    eventually(lambda: all(map(has_ended, family)), timeout_s=120)
    if number == signal.SIGINT:
        start_dev(terminal, with_redis_server)
        terminal.run("wait", "long", "next")
        assert "WorkerStopped" in terminal.run("history", "long").stdout
