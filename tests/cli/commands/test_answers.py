"""The answers on the command line, against a real Redis and admitter."""

import csv
import io
import json
import runpy
from datetime import UTC, datetime

import pytest

from tests.support.paths import ROOT
from tests.support.stack import run_cli, running_stack
from tests.support.stories.story import flavor, local_queue, queue
from tests.support.waiting import eventually
from tidegate.cli.commands.reading.usage import _as_text
from tidegate.engine.protocol.commands import Finish, Release

BACKFILL = ROOT / "examples" / "backfill"
LOWER = {"withinClusterQueue": "LowerPriority"}


def as_file(*manifests):
    return json.dumps({"kind": "List", "items": manifests})


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """`low` ran and was preempted by `urgent`, which has finished and is deleted. `low` runs again; `big` waits."""
    with running_stack(tmp_path_factory.mktemp("answers")) as stack:
        stack.cli = cli = lambda *args, **options: run_cli(stack.redis_url, *args, **options)
        stack.data = lambda *args, **options: json.loads(cli(*args, "-o", "json", **options).stdout)
        cli("apply", "-f", "-", stdin=as_file(flavor(), *queue("a", 4, preemption=LOWER)))
        cli("submit", "-q", "a", "--name", "low", "--cpu", "3", "--label", "team=red")
        cli("submit", "-q", "a", "--name", "big", "--cpu", "4")
        at_ms = int(stack.store.log.tail().partition("-")[0])
        stack.before_urgent = datetime.fromtimestamp(at_ms / 1000, UTC).isoformat()
        eventually(lambda: stack.store.now_ms() > at_ms)
        cli("submit", "-q", "a", "--name", "urgent", "--cpu", "2", "--priority", "9")
        inboxes = stack.store.inboxes
        for report in (Release(name="low", attempt=1), Finish(name="urgent", outcome="Succeeded")):
            assert not inboxes.rejections(inboxes.send([report]), 60)
        cli("delete", "workload", "urgent")
        eventually(lambda: stack.store.views.workload("default/low").state == "Admitted")
        tail = stack.store.log.tail()
        yield stack
        assert {event.type for event in stack.store.log.scan(tail)} <= {"LeaderElected"}, "an answer wrote to the log"


def test_explain(stack):
    lines = stack.cli("explain", "workload/big").stdout.splitlines()
    assert lines[0] == "big fits ClusterQueue a, but not yet: too little cpu is free."
    assert "  Flavors     default is short of 3 cpu (needs 4, 1 of 4 free)" in lines
    answer = stack.data("explain", "big")
    assert (answer["verdict"], answer["holders"][0]["workload"]) == ("NotYet", "default/low")


def test_a_name_that_is_not_found_gets_a_hint(stack):
    assert "did you mean big?" in stack.cli("explain", "bigg", code=1).stderr
    assert "did you mean -n default?" in stack.cli("explain", "big", "-n", "other", code=1).stderr
    assert "tidegate history" in stack.cli("explain", "urgent", code=1).stderr
    assert "not found in namespace default, now or since" in stack.cli("history", "nobody", code=1).stderr


def test_history(stack):
    assert "preempted by urgent" in stack.cli("history", "low").stdout
    (life,) = stack.data("history", "urgent")["items"]
    assert ([each["result"] for each in life["attempts"]], bool(life["deletedAt"])) == (["Succeeded"], True)


def test_get_shows_the_past(stack):
    then = stack.data("get", "workloads", "--at", stack.before_urgent)["items"]
    assert {each["metadata"]["name"]: each["status"]["attempt"] for each in then} == {"big": 0, "low": 1}
    assert (
        "insufficient unused quota" in stack.cli("get", "wl", "big", "-o", "wide", "--at", stack.before_urgent).stdout
    )
    assert stack.data("get", "cq", "a", "--at", stack.before_urgent)["status"]["pendingWorkloads"] == 1
    assert stack.data("get", "cq", "--at", "2001-01-01")["items"] == []


@pytest.mark.parametrize("kind", ["workloads", "clusterqueues", "localqueues"])
def test_the_latest_past_is_the_present(stack, kind):
    assert stack.data("get", kind, "--at", "0s") == stack.data("get", kind)


def test_usage(stack):
    (row,) = stack.data("usage", "--by", "lq", "--since", "1h")["rows"]
    assert (row["name"], row["admissions"], row["preemptions"]) == ("default/a", 3, 1)
    assert 0 < row["lostHours"]["cpu"] < row["hours"]["cpu"]
    assert stack.cli("usage").stdout.split()[:2] == ["CLUSTERQUEUE", "CPU-HOURS"]
    sheet = list(csv.DictReader(io.StringIO(stack.cli("usage", "--by", "label:team", "-o", "csv").stdout)))
    assert {each["label:team"]: each["admissions"] for each in sheet} == {"(none)": "1", "red": "2"}


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_no_cell_is_a_formula(cell):
    assert _as_text(cell).startswith("'")


def test_simulate(stack):
    assert stack.data("simulate")["sameOrder"]
    roomy = as_file(*queue("a", 16, preemption=LOWER))
    comparison = stack.data("simulate", "-f", "-", stdin=roomy)
    before, after = (comparison[side]["clusterQueues"]["a"] for side in ("before", "after"))
    assert comparison["changed"] == ["ClusterQueue/a"]
    assert (before["preemptions"], before["stillWaiting"], after["preemptions"], after["stillWaiting"]) == (1, 1, 0, 0)
    assert stack.data("simulate", "--since", stack.before_urgent)["after"]["total"]["admissions"] == 2
    assert "Admissions come in another order" in stack.cli("simulate", "-f", "-", stdin=roomy).stdout


def test_a_trace_needs_no_redis_if_its_queues_are_given(tmp_path):
    jobs = runpy.run_path(BACKFILL / "make_trace.py")["make_trace"](days=1)[:20]
    (trace := tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, jobs)))
    files = "--trace", trace, "--baseline", BACKFILL / "queues.yaml", "-f", BACKFILL / "strict.yaml"
    lines = run_cli(f"unix://{tmp_path}/absent", "simulate", *files).stdout.splitlines()
    assert lines[0] == "20 workloads. Changed: ClusterQueue/gpus."
    assert [line.split()[:3] for line in lines[3:5]] == [["gpus", "baseline", "20"], ["gpus", "changed", "20"]]


def test_a_trace_runs_on_the_queues_in_redis(stack, tmp_path):
    (trace := tmp_path / "trace").write_text('{"queue":"a","requests":{"cpu":4},"atSeconds":0,"runSeconds":60}\n' * 2)
    assert stack.data("simulate", "--trace", trace)["after"]["total"]["maxWaitMs"] == 60_000


def test_a_trace_says_why_work_never_started(tmp_path):
    (trace := tmp_path / "trace").write_text('{"queue":"smal","requests":{"cpu":1},"atSeconds":0,"runSeconds":1}\n' * 2)
    told = run_cli(f"unix://{tmp_path}/absent", "simulate", "--trace", trace, "--baseline", BACKFILL / "queues.yaml")
    missing, left = told.stdout.splitlines()[-2:]
    assert missing == (
        "LocalQueue smal, which the trace names for 2 workloads, does not exist in namespace default; "
        "did you mean small?"
    )
    assert left.startswith("2 workloads still waited when nothing was left to run")


@pytest.mark.parametrize("spelling", ["--dry-run=server", "--dry-run=client"])
def test_a_dry_apply_takes_kubectls_spelling(stack, spelling):
    assert "configured (dry run)" in stack.cli("apply", "-f", "-", spelling, stdin=as_file(queue("a", 7)[0])).stdout


@pytest.mark.parametrize(("resource", "warns"), [("gpu", True), ("cpu", False)])
def test_apply_warns_of_a_budget_that_could_never_be_spent(stack, resource, warns):
    budget = {"tidegate/budget": f"{resource}=5", "tidegate/budget-period": "day"}
    told = stack.cli("apply", "--dry-run", "-f", "-", stdin=as_file(local_queue("b", "a", annotations=budget))).stderr
    assert ("the budget for gpu limits nothing, as the queue has quota only for cpu" in told) == warns == bool(told)


def test_a_dry_submit_says_what_would_happen(stack):
    def preview(*args, **options):
        return stack.cli("submit", "--dry-run", "-q", "a", "--name", "new", *args, **options)

    assert preview("--cpu", "1").stdout == "workload/new would start in ClusterQueue a, flavor default\n"
    assert preview("--cpu", "2", "--priority", "5").stdout.splitlines() == [
        "workload/low would be evicted: preempted by new, which outranks it in the same ClusterQueue (InClusterQueue)",
        "workload/new would start in ClusterQueue a, flavor default, once the evicted have stopped",
    ]
    assert "new will never fit" in preview("--cpu", "5").stdout
    assert len(json.loads(preview("--cpu", "1", "--array", "0-9", "-o", "json").stdout)["waiting"]) == 9
    assert "there is no workload or array nobody" in preview("--after", "nobody", code=1).stderr
    assert "exists and has not finished" in preview("--name", "low", code=1).stderr


def test_a_dry_apply_says_what_would_happen(stack):
    assert stack.cli("apply", "--dry-run", "-f", "-", stdin=as_file(queue("a", 7)[0])).stdout.splitlines() == [
        "clusterqueue/a configured (dry run)",
        "workload/big would start in ClusterQueue a, flavor default",
    ]
    drained = stack.data("apply", "--dry-run", "-f", "-", stdin=as_file(queue("a", stopPolicy="HoldAndDrain")[0]))
    assert [each["eviction"]["reason"] for each in drained["evicted"]] == ["ClusterQueueStopped"]
    assert drained["changes"][0]["result"] == "configured"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("get wl --at soon", 2, "write a time such as"),
        ("get wl --at 2999-01-01", 1, "in the future"),
        ("get wl --at 1h --watch", 2, "--watch"),
        ("usage --since 1h --until 2h", 2, "before --until"),
        ("simulate --baseline queues.yaml", 2, "goes with --trace"),
        ("explain", 2, "give the name"),
    ],
)
def test_bad_arguments(stack, arguments, code, message):
    assert message in stack.cli(*arguments.split(), code=code).stderr
