"""Files as people save them give the same objects as clean ones, or a message that says where the fault is."""

import io
import json

import pytest
import yaml

from tidegate.engine.model import files
from tidegate.engine.model.files import FileError, parse_documents, read_documents

A, B = ({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in "ab")
CLEAN = yaml.safe_dump_all([A, B])


def objects(text):
    return [document.data for document in parse_documents(text.encode() if isinstance(text, str) else text, "f.yaml")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        f"# nothing\n---\n---\n{CLEAN}---\n",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        json.dumps([A, B], indent="\t"),
        f"{json.dumps(A)}\n{json.dumps(B)}\n",
        f"{json.dumps(A)}\n---\n{json.dumps(B)}\n",
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [A, B], "metadata": {}}),
        json.dumps({"items": [A, B]}),
        json.dumps(
            {"apiVersion": "v1", "kind": "NamespaceList", "items": [{"metadata": n["metadata"]} for n in (A, B)]}
        ),
    ],
    ids=range(11),
)
def test_the_same_objects_however_they_are_saved(content):
    assert objects(content) == [A, B]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2026-01-02T03:04:05Z", "2026-01-02T03:04:05Z"),
        ("1:30", "1:30"),
        ("=", "="),
        ("129e6", "129e6"),
        ("0.5", 0.5),
        ("0644", 0o644),
        ("08", 8),
        ("1_000", 1000),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("yes", True),
        ("~", None),
        ("{1: a}", {"1": "a"}),
        ("[&x {a: 1, b: 1}, {<<: *x, b: 2}]", [{"a": 1, "b": 1}, {"a": 1, "b": 2}]),
    ],
)
def test_values_are_read_as_kubectl_reads_them(written, value):
    assert objects(f"key: {written}") == [{"key": value}]


def test_json_escapes_that_yaml_lacks():
    assert objects(json.dumps({"note": "\N{ROCKET}"})) == [{"note": "\N{ROCKET}"}]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a: 1\nb: 2\na: 3", "line 3, column 1: the key 'a' is given twice: is a --- missing"),
        ('{"a": {"b": 1, "b": 2}}', "the key 'b' is given twice"),
        ("a:\n\tb: 1", "line 2, column 1: not valid YAML"),
        ("a:\xa01\nb: 2", "there is a no-break space"),
        ("name: {{ .Values.name }}", "a template that was not filled in"),
        ("a: !!python/object/apply:os.getcwd []", "is not supported"),
        ("a: &a [*a]", "no complete anchor"),
        ("just words", "expected an object"),
        ("a: caf\xe9".encode("latin-1"), "not UTF-8"),
        ('{"a": "\\ud800"}', "not valid"),
        ("a: \x00", "not valid YAML"),
        ("[" * 100_000, "nest"),
        ("[" * 200 + "]" * 200, "nested more than 100 deep"),
        (BOMB, "aliases expand"),
    ],
    ids=range(14),
)
def test_faults_are_named(content, words):
    with pytest.raises(FileError, match=r"^f\.yaml: ") as refusal:
        objects(content)
    assert words in str(refusal.value)


def test_an_invalid_object_is_named_with_its_file_and_field():
    second = parse_documents(CLEAN.replace("name: b", "name: B").encode(), "f.yaml")[1]
    with pytest.raises(FileError, match=r"^f\.yaml, document 2 \(Namespace B\): metadata\.name: "):
        second.parse()


def test_folders_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "2.json").write_text(json.dumps(B))
    (tmp_path / "1.yml").write_text(yaml.safe_dump(A))
    (tmp_path / "README.md").write_text("not a manifest")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert [document.data for document in read_documents([tmp_path, "-"])] == [A, B, A, B]


def test_missing_empty_and_oversized_files(tmp_path):
    with pytest.raises(FileError, match=r"gone\.yaml: cannot be read"):
        read_documents([tmp_path / "gone.yaml"])
    with pytest.raises(FileError, match="no objects found"):
        read_documents([tmp_path])
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(FileError, match="larger than 32 MiB"):
        read_documents([tmp_path])
