"""docs/job-kinds.md says what the code does."""

import re

import yaml

from tests.adapters.kubernetes.kinds.conftest import SETTINGS
from tests.support.paths import ROOT
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.model.config.job_kinds import JobKind, PodSetDescription

PAGE = (ROOT / "docs" / "job-kinds.md").read_text()


def test_the_example_description_is_the_one_that_the_tests_run():
    [example] = [block for block in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL) if "jobKinds" in block]
    shown, run = (parse_configuration(each).tidegate.kubernetes for each in (yaml.safe_load(example), SETTINGS))
    assert shown.job_kinds == run.job_kinds


def test_every_field_of_a_description_is_listed():
    fields = (*JobKind.__struct_encode_fields__, *PodSetDescription.__struct_encode_fields__)
    assert [field for field in fields if f"`{field}`" not in PAGE] == []
