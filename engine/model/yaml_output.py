"""Plain JSON data as YAML that kubectl reads back unchanged. It is ASCII, so no text in it can steer a terminal."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

# PyYAML quotes only what it would itself misread. kubectl also takes 1e3, 08, 0o7, -.5 and y for numbers and booleans.
_NEEDS_QUOTES = re.compile(r"[-+._]*[0-9]|[yYnN]\Z")
_Base: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_Base):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> Any:
    style = "|" if "\n" in text else "'" if _NEEDS_QUOTES.match(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def as_yaml(documents: Iterable[object]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120)
