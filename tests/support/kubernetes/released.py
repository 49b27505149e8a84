"""What the last release's `tidegate manifests` printed. Never regenerate it: users have it installed."""

import gzip

import yaml

from tests.support.paths import ROOT


def released_manifests():
    text = gzip.decompress((ROOT / "tests/system/installing/released-manifests.yaml.gz").read_bytes())
    return list(yaml.load_all(text, yaml.CSafeLoader))
