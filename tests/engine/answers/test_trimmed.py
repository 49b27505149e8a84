"""What the answers still know once the log has been trimmed."""

import json

import pytest

from tests.support.stack import run_cli
from tests.support.stores.instance import Instance


@pytest.fixture(params=[False, True], ids=["no archive", "archive"])
def has_archive(request):
    return request.param


@pytest.fixture
def ask(redis_url, tmp_path, has_archive):
    """`gone` has run and is deleted, `kept` runs, and the events of both are trimmed."""
    with Instance(redis_url) as instance:
        instance.lead(cpu=1, retention={"events": "0s", **({"archive": str(tmp_path)} if has_archive else {})})
        instance.submit("gone", "kept")
        instance.finish("gone")
        instance.add("delete", {"kind": "Workload", "name": "gone"})
        instance.settle()
        instance.trim()
    return lambda *args, code=0: run_cli(redis_url, *args, "-o", "json", code=code)


def test_totals_survive_and_the_rest_reaches_as_far_as_the_archive(ask, has_archive):
    assert json.loads(ask("usage").stdout)["total"]["admissions"] == 2
    (life,) = json.loads(ask("history", "kept").stdout)["items"]
    assert (life["isComplete"], [attempt["result"] for attempt in life["attempts"]]) == (has_archive, ["Running"])
    comparison = json.loads(ask("simulate").stdout)
    assert (comparison["workloads"], comparison["sameOrder"]) == (2 if has_archive else 1, True)
    if has_archive:
        assert json.loads(ask("history", "gone").stdout)["items"][0]["outcome"] == "Succeeded"
        assert json.loads(ask("get", "wl", "--at", "1h").stdout)["items"] == []
    else:
        assert "now or since" in ask("history", "gone", code=1).stderr
        assert "goes back only to" in ask("get", "wl", "--at", "1h", code=1).stderr
