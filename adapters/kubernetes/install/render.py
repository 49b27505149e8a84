"""Manifests as YAML that people will read and diff."""

from collections.abc import Iterable

import yaml

from tidegate.adapters.kubernetes.kube.resources import Json


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # kubectl reads some words as numbers or booleans that PyYAML would leave bare, such as 1e3 and y.
    ambiguous = text[:1].isdigit() or text in ("y", "Y", "n", "N")
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else "'" if ambiguous else None)


_Dumper.add_representer(str, _text)


def as_yaml(objects: Iterable[Json]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False, width=120, allow_unicode=True)
