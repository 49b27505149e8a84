"""What we write as YAML, the real kubectl and our own reader read back unchanged."""

import itertools
import random
import subprocess

import pytest

from tidegate.cli.shared.output import print_data
from tidegate.engine.model.yaml_input import load_all
from tidegate.engine.model.yaml_output import as_yaml
from tools.servers import binary

WORDS = "1e3 12e45 08 y n Y N yes No ON off null ~ true 0o7 0X1F 0b1 -0b1 1_000 +_1 -.5 .5e3 .inf -.Inf .NaN 1:30 << = "
WORDS += "2026-12-29 2026-1-2T3:4:5Z --- ... é 😀 \x1b[2J \u202e \ufeff"
PIECES = [*"019.-+_eExob:#'\"|>&*!%@`,[]{}?y \t\n\n\r\x85\u2028\x7f", "---", "\n---\n", "word " * 30]


def texts():
    chance = random.Random(1)
    yield from ("", *WORDS.split())
    yield from map("".join, itertools.product("08.-+_ex", repeat=4))
    yield from ("".join(chance.choices(PIECES, k=chance.randint(1, 6))) for _ in range(3000))


def read_by_kubectl(text, folder):
    (folder / "config").touch()
    command = [binary("kubectl"), f"--kubeconfig={folder / 'config'}", "label", "--local", "-f-", "a-", "-ojson"]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return load_all(result.stdout.encode())


def thing(spec):
    return {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "thing"}, "spec": spec}


@pytest.mark.server
def test_every_text_comes_back_as_a_key_and_as_a_value(tmp_path, capsys):
    spec = {text: [text] for text in texts()} | {"others": [1, -2, 0.5, True, None, [], {}]}
    print_data(thing(spec), "yaml")
    written = capsys.readouterr().out
    assert written.replace("\n", "").isprintable()
    assert read_by_kubectl(written, tmp_path)[0]["spec"] == spec
    assert load_all(written.encode()) == [thing(spec)]


@pytest.mark.server
def test_a_document_may_end_in_blank_lines(tmp_path):
    things = [thing({"last": text}) for text in ("a\n\n", "\n", "a\n---\n", "a\nb")]
    assert [each["spec"] for each in read_by_kubectl(as_yaml(things), tmp_path)] == [each["spec"] for each in things]


def test_a_value_that_is_used_twice_is_written_twice():
    shared = {"a": "b"}
    assert as_yaml([[shared, shared]]) == "- a: b\n- a: b\n"
