"""Manifests and configuration as people keep them in files, read as kubectl would read them."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tidegate.engine.model.basics.errors import InvalidError, decode, shown
from tidegate.engine.model.config.configuration import Configuration, parse_configuration
from tidegate.engine.model.objects.manifests import Manifest, parse_manifest

MAX_FILE_BYTES = 32 * 1024 * 1024
DEFAULTS_VARIABLE = "TIDEGATE_CONFIG_DEFAULTS"
_SUFFIXES = (".yaml", ".yml", ".json")


class FileError(InvalidError):
    """Bad input, with the place where it was found."""

    def __init__(self, source: str, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.source = source

    def __str__(self) -> str:
        return f"{self.source}: {super().__str__()}"


class Document(NamedTuple):
    """One object as plain data. `source` is for messages: `queues.yaml, document 2 (ClusterQueue team-a)`."""

    data: dict[str, Any]
    source: str

    def parse(self) -> Manifest:
        try:
            return parse_manifest(self.data)
        except InvalidError as error:
            raise FileError(self.source, error.field, error.problem) from None


def read_documents(paths: Iterable[str | Path], *, recursive: bool = False) -> list[Document]:
    """Every object in the files and folders, in order; `-` is standard input. A path without any is an error."""
    documents = []
    for path in paths:
        found = [each for file in _files(path, recursive) for each in parse_documents(_read(file), _name(file))]
        if not found:
            raise FileError(_name(path), "", "no objects found")
        documents += found
    return documents


def parse_documents(content: bytes, name: str) -> list[Document]:
    """The objects in one file's content, with lists of objects flattened."""
    # Imported here because the processes that only follow the log never read a file.
    from tidegate.engine.model.yaml_input import load_all

    try:
        loaded = [data for data in load_all(content) if data is not None]
    except InvalidError as error:
        raise FileError(name, error.field, error.problem) from None
    return [
        document
        for number, data in enumerate(loaded, 1)
        for document in _objects(data, f"{name}, document {number}" if len(loaded) > 1 else name)
    ]


def load_configuration(path: str | Path | None, defaults: dict[str, Any] | None = None) -> Configuration:
    """The configuration in a file. No file gives the defaults.

    `defaults`, or else the JSON in TIDEGATE_CONFIG_DEFAULTS, stands in where the file is silent. That is how a
    Deployment gives its ports, so that replacing the whole ConfigMap cannot break its probes.
    """
    if defaults is None:
        try:
            defaults = decode(os.environ.get(DEFAULTS_VARIABLE) or "{}", dict)
            parse_configuration(defaults)
        except InvalidError as error:
            raise FileError(DEFAULTS_VARIABLE, error.field, error.problem) from None
    if path is None:
        return parse_configuration(defaults)
    documents = parse_documents(_read(path), _name(path))
    if len(documents) != 1:
        raise FileError(_name(path), "", f"holds {len(documents)} objects, but must hold one Configuration")
    try:
        return parse_configuration(_over(defaults, documents[0].data))
    except InvalidError as error:
        raise FileError(_name(path), error.field, error.problem) from None


def _over(default: object, given: object) -> object:
    if isinstance(default, dict) and isinstance(given, dict):
        return default | {key: _over(default.get(key), value) for key, value in given.items()}
    return default if given is None else given


def _name(path: str | Path) -> str:
    return "standard input" if path == "-" else _printable(str(path))


def _printable(text: str) -> str:
    return text if text.isprintable() and len(text) < 1000 else shown(text)


def _files(path: str | Path, recursive: bool) -> list[str | Path]:
    if path == "-" or not Path(path).is_dir():
        return [path]
    found = sorted(Path(path).glob("**/*" if recursive else "*"))
    return [file for file in found if file.suffix.lower() in _SUFFIXES and file.is_file()]


def _read(path: str | Path) -> bytes:
    try:
        if path == "-":
            content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FileError(_name(path), "", f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise FileError(_name(path), "", f"is larger than {MAX_FILE_BYTES >> 20} MiB: split it")
    return content


def _objects(data: object, source: str) -> Iterator[Document]:
    if isinstance(data, list):
        data = {"items": data}
    if not isinstance(data, dict):
        raise FileError(source, "", f"expected an object with apiVersion and kind, found {shown(data)}")
    kind = str(data.get("kind", ""))
    if "items" not in data or (kind and not kind.endswith("List")):
        metadata = data.get("metadata")
        name = (metadata.get("name") or metadata.get("generateName") or "") if isinstance(metadata, dict) else ""
        described = _printable(f"{kind} {name}".strip())
        yield Document(data, f"{source} ({described})" if described else source)
        return
    if not isinstance(items := data["items"] or [], list):
        raise FileError(source, "items", "must be a list")
    # The API server's own lists, such as a JobList, leave the kind out of their items.
    implied = {"apiVersion": data.get("apiVersion"), "kind": kind[:-4]} if kind[:-4] else {}
    for number, item in enumerate(items, 1):
        yield from _objects(implied | item if isinstance(item, dict) else item, f"{source}, item {number}")
