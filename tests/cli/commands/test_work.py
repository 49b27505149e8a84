"""submit, wait, logs, cancel and finish, against a real admitter and real RQ workers."""

import json
import sys

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.waiting import eventually, eventually_equal
from tidegate.engine import BlockedError

JOB = ROOT / "examples" / "job.yaml"


def job(name, cpu="1"):
    pod = {"containers": [{"name": "main", "image": "busybox", "resources": {"requests": {"cpu": cpu}}}]}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}}


def test_it_says_whether_the_workload_started_or_where_it_waits(team):
    assert team.submit("--name", "a", "--cpu", 2).stdout == f"workload/a admitted by ClusterQueue {team.name}\n"
    waits = team.submit("--name", "b").stdout
    assert waits.startswith(f"workload/b is waiting in queue {team.name}: ")
    assert "cpu" in waits
    assert "nowhere" in team.cli("submit", "-q", "nowhere", "--", "true").stdout
    assert team.cli("finish", "a").stdout == "workload/a succeeded\n"
    assert team.states()["b"] == "Admitted"


def test_wait_gives_the_output_and_the_exit_code(team):
    result = team.submit("--name", "a", "--wait", "--", "sh", "-c", "echo out; echo err >&2; exit 3", code=3)
    assert result.stdout == "out\nerr\n"
    assert "workload/a failed: exit code 3" in result.stderr
    team.cli("wait", "a", code=3)
    team.cli("wait", "job/a", "--for=condition=Finished")
    assert "ended as Failed" in team.cli("wait", "a", "--for", "succeeded", code=1).stderr
    assert team.cli("logs", "a", "--tail", 1).stdout == "err\n"


def test_arguments_reach_the_program_untouched(team):
    arguments = ["$HOME", "a b", "; touch x", "*", "", "é\n", "-n", "--wait"]
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    assert json.loads(team.submit("--wait", sys.executable, "-c", script, *arguments).stdout) == arguments


def test_environment_and_folder(team, tmp_path, monkeypatch):
    script = 'echo "$A|$TIDEGATE_WORKLOAD|$TIDEGATE_REDIS_URL|$(pwd -P)"'
    monkeypatch.chdir(tmp_path)
    assert team.submit("--name", "a", "-e", "A=1=2", "--wait", "sh", "-c", script).stdout == f"1=2|a||{tmp_path}\n"
    assert team.submit("--name", "b", "--workdir", "/", "--wait", "sh", "-c", script).stdout == "|b||/\n"
    assert "/no/such" in team.submit("--workdir", "/no/such", "--wait", "true", code=1).stderr
    assert "cannot run 'no-such-program'" in team.submit("--wait", "no-such-program", code=127).stdout


def test_output_is_capped_and_keeps_its_end(team):
    team.submit("--name", "a", "--wait", sys.executable, "-c", "print('x' * 3_000_000); print('the end')")
    notice, _, kept = team.cli("logs", "a").stdout.partition("\n")
    assert notice == f"[tidegate: {3_000_009 - 2**20} bytes of output were dropped here]"
    assert kept == "x" * (2**20 - 9) + "\nthe end\n"


def test_binary_output_is_piped_byte_for_byte(team):
    assert team.submit("--wait", "printf", r"\377\000\033[2J").stdout_bytes == b"\xff\x00\x1b[2J"


def test_cancel_stops_the_command_and_frees_its_quota(team):
    running = team.shell("trap 'echo bye; exit 0' TERM; echo up; sleep 600 & wait", name="a", requests={"cpu": 2})
    team.submit("--name", "b", "--", "true")
    eventually(running.logs)
    assert "timed out" in team.cli("wait", "a", "--timeout", "0s", code=1).stderr
    assert team.cli("cancel", "a").stdout == "workload/a cancelled\n"
    assert team.cli("logs", "-f", "a").stdout == "up\nbye\n"
    team.cli("wait", "--all", code=1)
    assert team.states() == {"a": "Cancelled", "b": "Succeeded"}


def test_an_array_and_what_comes_after_it(team, tmp_path):
    team.cli("stop", "lq", team.name)
    touch = ["sh", "-c", 'touch "$TIDEGATE_ARRAY_INDEX"']
    result = team.submit("--name", "sweep", "--array", "0-4:2,7", "--workdir", tmp_path, *touch)
    assert result.stdout == "array sweep submitted: 4 pending\n"
    assert len({workload.payload for workload in team.client.workloads()}) == 1
    team.submit("--name", "report", "--after", "sweep", "--priority", 9, "ls", tmp_path)
    team.cli("resume", "lq", team.name)
    team.cli("wait", "sweep", "report")
    assert team.cli("logs", "report").stdout.split() == ["0", "2", "4", "7"]


def test_a_failed_parent_stops_only_those_that_need_its_success(team):
    team.submit("--name", "parent")
    team.submit("--name", "needs", "--after", "parent", "true")
    team.submit("--name", "cleans", "--after-any", "parent", "true")
    team.cli("finish", "parent", "--outcome", "failed")
    eventually_equal(team.states, {"parent": "Failed", "needs": "Failed", "cleans": "Succeeded"})
    assert "nobody" in team.submit("--after", "nobody", "true", code=1).stderr


def test_each_retry_is_a_new_attempt(team):
    script = "echo $TIDEGATE_ATTEMPT; [ $TIDEGATE_ATTEMPT = 3 ]"
    assert team.submit("--retries", 5, "--wait", "sh", "-c", script).stdout == "1\n2\n3\n"
    assert team.submit("--retries", 1, "--wait", "sh", "-c", script, code=1).stdout == "1\n2\n"


def test_waiting_ends_when_the_maximum_time_has_deactivated_the_work(team):
    result = team.submit("--name", "a", "--max-time", "1s", "--wait", "sleep", 600, code=1)
    assert "tidegate resume workload a" in result.stderr
    assert "deactivated" in team.cli("wait", "a", code=1).stderr
    child = team.submit("--name", "b", "--after", "a", "--wait", "true", code=1)
    assert "b is blocked, as it comes after a, and workload" in child.stderr
    advice = next(each["text"] for each in team.json("explain", "a")["findings"] if each["topic"] == "To start")
    team.cli(*advice.split()[1:])
    assert team.client.workload("a").status().max_execution_seconds == 2
    team.cli("cancel", "a")


def test_waiting_ends_when_a_parent_can_never_fit(team):
    team.submit("--name", "big", "--array", "0-1", "--cpu", 64, "true")
    child = team.shell("true", name="child", after=["big"])
    assert "will never fit" in team.cli("wait", "child", code=1).stderr
    with pytest.raises(BlockedError, match="comes after big-"):
        child.wait()
    assert team.json("explain", "child")["verdict"] == "Blocked"
    assert "more than the queue can ever have" in team.cli("wait", "big-0", "--timeout", 0, code=1).stderr


def test_waiting_for_work_that_can_never_fit_ends_unless_it_has_a_timeout(team):
    assert "a will never fit" in team.submit("--name", "a", "--cpu", 64, "--wait", "true", code=1).stderr
    team.submit("--name", "b", "--array", "0-1", "--gpu", 1, "true")
    assert "will never fit" in team.cli("wait", "b", code=1).stderr
    with pytest.raises(BlockedError, match="a will never fit"):
        team.client.workload("a").wait()
    with pytest.raises(TimeoutError):
        team.client.workload("a").wait(0.1)
    assert set(team.states().values()) == {"Pending"}


def test_with_no_queue_named_it_is_default_or_a_list_of_choices(team):
    assert f"has: {team.name}" in team.cli("submit", "true", code=2).stderr
    default = team.json("get", "lq", team.name) | {"metadata": {"name": "default"}}
    team.cli("create", "-f", "-", stdin=json.dumps(default))
    assert "already exists" in team.cli("create", "-f", "-", stdin=json.dumps(default), code=1).stderr
    assert "admitted" in team.cli("submit", "true").stdout


def test_a_job_from_a_file(team):
    first, second = (json.loads(team.submit("-f", JOB, "-o", "json").stdout) for _ in range(2))
    assert first["metadata"]["name"].startswith("render-")
    assert first["metadata"]["name"] != second["metadata"]["name"]
    assert first["status"]["resourceRequests"] == [{"name": "main", "resources": {"cpu": "3", "memory": "512Mi"}}]
    assert first["status"]["executor"] == "external"


def test_a_job_for_a_cluster_keeps_its_manifest_and_learns_its_index(team):
    team.submit("-f", "-", "--executor", "kubernetes", "--array", "5", stdin=json.dumps(job("a")))
    workload = team.client.workload("a-5").status()
    container = team.stack.store.views.payload(workload.payload)["spec"]["template"]["spec"]["containers"][0]
    assert (workload.executor, container["image"]) == ("kubernetes", "busybox")
    assert container["env"] == [{"name": "TIDEGATE_ARRAY_INDEX", "value": "5"}]


def test_a_file_with_one_bad_job_or_taken_name_submits_nothing(team):
    error = team.submit("-f", "-", stdin=yaml.safe_dump_all([job("a"), job("b", cpu="lots")]), code=1).stderr
    assert "document 2 (Job b): spec.template.spec.containers[0].resources.requests[cpu]" in error
    team.submit("--name", "b")
    assert "already exists" in team.submit("-f", "-", stdin=yaml.safe_dump_all([job("a"), job("b")]), code=1).stderr
    assert list(team.states()) == ["b"]


def test_a_finished_name_is_used_again_by_submit_but_not_by_apply(team):
    manifest = job("a")
    manifest["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": team.name}
    assert team.cli("apply", "-f", "-", stdin=json.dumps(manifest)).stdout == "job/a created\n"
    team.cli("finish", "a")
    assert team.cli("apply", "-f", "-", stdin=json.dumps(manifest)).stdout == "job/a unchanged\n"
    assert "admitted" in team.cli("submit", "-f", "-", stdin=json.dumps(manifest)).stdout


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        (["--cpu", "two", "true"], 1, "requests[cpu]"),
        (["--memory=-1Gi", "true"], 1, "requests[memory]"),
        (["--name", "Not_Valid", "true"], 1, "name"),
        (["--priority", 2**40, "true"], 1, "priority"),
        (["--label", "novalue", "true"], 2, "NAME=VALUE"),
        (["--array", "9-1", "true"], 2, "rising range"),
        (["--array", "0-999999999", "true"], 2, "at most 100000"),
        (["--max-time", "soon", "true"], 2, "duration"),
        (["--max-time", "1:30", "true"], 2, "could mean 1h30m or 1m30s"),
        (["--time", "90", "true"], 2, "write 90m or 90s"),
        (["--memory", "4096", "true"], 1, "write 4096Mi"),
        (["--gpu", "0.5", "true"], 1, "not a whole number"),
        (["--env", "NO_SUCH_VARIABLE", "true"], 2, "not set here"),
        (["--annotation", "tidegate/aftr=a", "true"], 1, "did you mean tidegate/after?"),
        (["--executor", "kubernetes", "true"], 2, "rq executor"),
        (["-f", JOB, "--cpu", 1], 2, "its own requests"),
        (["echo", "x" * 3_000_000], 1, "over the limit"),
        (["echo", "\udcff"], 1, "UTF-8"),
    ],
    ids=lambda value: str(value)[:30].encode(errors="replace").decode(),
)
def test_bad_input_is_named_and_submits_nothing(team, arguments, code, named):
    assert named in team.submit(*arguments, code=code).stderr
    assert team.states() == {}


def test_a_pool_without_workers_is_pointed_out(team):
    eventually(lambda: "--pool gpu" in team.submit("--pool", "gpu", "--cpu", 0, "true").stderr)
    team.submit("--name", "lone", "--pool", "gpu", "--cpu", 0, "true")
    eventually(lambda: "no worker serves pool gpu" in team.cli("explain", "lone").stdout)
    assert team.json("explain", "lone")["verdict"] == "Blocked"
    team.submit("--name", "few", "--array", "0-1", "--pool", "gpu", "--cpu", 0, "true")
    eventually(lambda: "few-0 has its quota, but has not started: no worker" in team.cli("explain", "few").stdout)
    assert team.json("explain", "few")["summary"] == "few is an array of 2: 2 admitted."
    team.cli("cancel", "--all")
    eventually_equal(lambda: set(team.states().values()), {"Cancelled"})
