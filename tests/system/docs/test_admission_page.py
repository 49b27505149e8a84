"""The worked examples of docs/admission.md, against a real Redis and admitter."""

import re
import shlex

import pytest

from tests.support.paths import ROOT
from tests.support.stack import run_cli, running_stack

PAGE = (ROOT / "docs" / "admission.md").read_text()


def run(stack, command, expected):
    printed = run_cli(stack.redis_url, *shlex.split(command)[1:]).output.strip()
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    assert re.fullmatch(pattern, printed, re.DOTALL), f"{command} printed:\n{printed}"


@pytest.mark.server
def test_the_examples_print_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = 0
    with running_stack(tmp_path) as stack:
        for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL):
            for command, expected in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
                run(stack, command, expected)
                commands += 1
    assert commands == PAGE.count("\n$ ")
