"""compose.yaml and the Dockerfile, as far as they can be checked with no Docker engine."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import click
import pytest

from tests.support.paths import ROOT
from tests.support.stack import run_cli
from tidegate.cli.main import main
from tidegate.engine.model.config.configuration import unsupported_settings
from tidegate.engine.model.files import load_configuration
from tools.redis_server import RedisServer
from tools.servers import binary

USER_ID = "65532"  # Volumes that the last release wrote belong to it.

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def services():
    command = [binary("docker-compose"), "--file", ROOT / "compose.yaml", "config", "--format", "json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def mounted(service, words, **sources):
    """The words with each path in the container replaced by its source. `sources` replaces some, by their last part."""
    for volume in service["volumes"]:
        source = str(sources.get(Path(volume["source"]).name, volume["source"]))
        words = [re.sub(f"^{volume['target']}(?=/|$)", source, word) for word in words]
    return words


def test_the_secrets_are_generated_once_and_close_redis(services, tmp_path, monkeypatch):
    folders = {"secrets": tmp_path / "secrets", ".tidegate": tmp_path / ".tidegate"}
    for folder in folders.values():
        folder.mkdir()

    def generate(port):
        script = mounted(services["credentials"], services["credentials"]["entrypoint"], **folders)
        return subprocess.check_output([*script, str(port), "8080"], text=True)

    link = generate(1)
    assert re.fullmatch(r"Dashboard: http://127.0.0.1:8080/#token=[0-9a-f]{48}\n", link)
    config = mounted(services["redis"], services["redis"]["command"], **folders)[1]
    with RedisServer(tmp_path, "--include", config) as server:
        assert generate(server.port) == link
        monkeypatch.chdir(tmp_path)
        assert "No resources" in run_cli("", "get", "workloads").output
        assert "refused the login" in run_cli(server.url, "get", "workloads", code=1).output
    assert {path.stat().st_mode & 0o777 for folder in folders.values() for path in folder.iterdir()} == {0o600}

    # Only root can change users, so a stand-in shows what setpriv is asked for.
    (tmp_path / "setpriv").write_text('#!/bin/sh\necho "$* $TIDEGATE_REDIS_URL ${TIDEGATE_DASHBOARD_TOKEN:-none}"')
    (tmp_path / "setpriv").chmod(0o700)
    password, token = ((folders["secrets"] / name).read_text() for name in ("password", "token"))
    for name, its_token in (("worker", "none"), ("dashboard", token)):
        words = mounted(services[name], [*services[name]["entrypoint"], name], **folders)
        started = subprocess.check_output(words, text=True, env={"PATH": f"{tmp_path}:{os.defpath}"}).split()
        assert started[:2] == ["--reuid", USER_ID]
        assert started[-4:] == ["tidegate", name, f"redis://:{password}@redis:6379/0", its_token]


def test_ports_are_on_loopback_images_are_pinned_and_mounts_exist(services):
    for name, service in services.items():
        assert {port.get("host_ip") for port in service.get("ports", ())} <= {"127.0.0.1"}, name
        assert "build" in service or re.search(r":v?\d+\.\d+", service["image"]), name
        for volume in service.get("volumes", ()):
            assert volume["type"] != "bind" or not volume.get("read_only") or Path(volume["source"]).exists(), name


def test_commands_share_a_network_only_with_redis(services):
    networks = {name: set(service.get("networks", ())) for name, service in services.items()}
    assert {name for name in services if networks[name] & networks["worker"]} == {"worker", "redis"}
    assert all(networks[name] & networks["redis"] for name in ("admitter", "rq-adapter", "dashboard"))


def test_redis_is_durable_and_the_admitter_has_a_standby(services):
    redis = services["redis"]
    assert "--appendonly yes --appendfsync always" in " ".join(redis["command"])
    assert ("volume", "/data") in [(volume["type"], volume["target"]) for volume in redis["volumes"]]
    assert f"FROM {redis['image']} AS redis" in (ROOT / "Dockerfile").read_text()
    assert services["admitter"]["deploy"]["replicas"] == 2


def test_every_command_is_one_that_tidegate_takes(services):
    ours = [service for service in services.values() if "build" in service]
    assert {service["command"][0] for service in ours} >= {"admitter", "adapter", "worker"}
    for service in ours:
        command, context, words = main, click.Context(main), mounted(service, service["command"])
        while isinstance(command, click.Group):
            _, command, words = command.resolve_command(context, words)
        parameters = command.make_context(command.name, words, context).params
        assert unsupported_settings(load_configuration(parameters.get("config_path"))) == []


def test_the_image_has_every_package_and_a_numeric_user():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {
        source for line in re.findall(r"^COPY ([^-].*)", dockerfile, re.MULTILINE) for source in line.split()[:-1]
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*project["tool"]["setuptools"]["package-dir"].values(), project["project"]["readme"], "pyproject.toml"}
    assert needed <= copied
    assert {f"!{source}" for source in copied} <= set((ROOT / ".dockerignore").read_text().split())
    assert re.findall(r"^USER (\d+)", dockerfile, re.MULTILINE) == [USER_ID]
