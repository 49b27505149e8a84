"""Real Helm on the chart in deploy/, with its files in a folder of the test's and no cluster but the one given."""

import json
import subprocess

import yaml

from tests.support.paths import ROOT
from tools.servers import binary

CHART = ROOT / "deploy"
NAMESPACE = "batch"


def by_name(objects):
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects if obj}


class Helm:
    def __init__(self, folder, kubeconfig="/dev/null"):
        self._env = {"HOME": str(folder), "KUBECONFIG": str(kubeconfig)}

    def run(self, *args, values=None, check=True):
        command = [binary("helm", "helm"), *args, f"--namespace={NAMESPACE}", *(["--values=-"] if values else [])]
        text = json.dumps(values, ensure_ascii=False)
        result = subprocess.run(command, input=text, env=self._env, capture_output=True, text=True, timeout=240)
        assert not check or result.returncode == 0, result.stderr
        return result

    def render(self, values=None):
        printed = self.run("template", "tidegate", CHART, values=values).stdout
        objects = [each for each in yaml.load_all(printed, yaml.CSafeLoader) if each]
        assert len(by_name(objects)) == len(objects), "an object is there twice"
        return by_name(objects)
