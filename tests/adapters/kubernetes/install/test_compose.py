"""compose.yaml and the Dockerfile, as far as they can be checked with no Docker engine."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import click
import pytest

from tests.support.paths import ROOT
from tidegate.adapters.kubernetes.install import pod_template, redis_server
from tidegate.cli.main import main
from tidegate.engine.model.config.configuration import unsupported_settings
from tidegate.engine.model.files import load_configuration
from tools.servers import binary

pytestmark = pytest.mark.server


@pytest.fixture(scope="module")
def services():
    command = [binary("docker-compose"), "--file", ROOT / "compose.yaml", "config", "--format", "json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


def test_ports_are_on_loopback_images_are_pinned_and_mounts_exist(services):
    for name, service in services.items():
        assert {port.get("host_ip") for port in service.get("ports", ())} <= {"127.0.0.1"}, name
        assert "build" in service or re.search(r":v?\d+\.\d+", service["image"]), name
        for volume in service.get("volumes", ()):
            assert volume["type"] != "bind" or Path(volume["source"]).exists(), name


def test_redis_is_durable_and_the_admitter_has_a_standby(services):
    redis = services["redis"]
    assert "--appendonly yes --appendfsync always" in " ".join(redis["command"])
    assert [(volume["type"], volume["target"]) for volume in redis["volumes"]] == [("volume", "/data")]
    assert redis["image"] == redis_server.IMAGE
    assert services["admitter"]["deploy"]["replicas"] == 2


def test_every_command_is_one_that_tidegate_takes(services):
    ours = [service for service in services.values() if "build" in service]
    assert {service["command"][0] for service in ours} >= {"admitter", "adapter", "worker"}
    for service in ours:
        sources = {volume["target"]: volume["source"] for volume in service.get("volumes", ())}
        command, context, words = main, click.Context(main), [sources.get(word, word) for word in service["command"]]
        while isinstance(command, click.Group):
            _, command, words = command.resolve_command(context, words)
        parameters = command.make_context(command.name, words, context).params
        assert unsupported_settings(load_configuration(parameters.get("config_path"))) == []


def test_the_image_has_every_package_and_runs_as_the_pods_user():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {
        source for line in re.findall(r"^COPY ([^-].*)", dockerfile, re.MULTILINE) for source in line.split()[:-1]
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*project["tool"]["setuptools"]["package-dir"].values(), project["project"]["readme"], "pyproject.toml"}
    assert needed <= copied
    assert {f"!{source}" for source in copied} <= set((ROOT / ".dockerignore").read_text().split())
    assert re.findall(r"^USER (\d+)", dockerfile, re.MULTILINE) == [str(pod_template.USER_ID)]
