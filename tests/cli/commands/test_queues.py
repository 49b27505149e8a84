"""apply, create, get, inspect, delete, stop, resume and events, against a real admitter."""

import json
import re

import pytest
import yaml

from tests.support.stories.story import Story, queue
from tests.support.waiting import eventually, eventually_equal
from tidegate.cli.shared.tables.columns import columns_of
from tidegate.engine.client.reading import lookup
from tidegate.engine.protocol.commands import ManifestCommand
from tidegate.engine.protocol.kueue_view import workload_manifest
from tidegate.engine.store import views


def manifest(kind, name, **fields):
    return {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": {"name": name}, **fields}


def local_queue(name, cluster_queue):
    return manifest("LocalQueue", name, spec={"clusterQueue": cluster_queue})


def rows(result):
    return [re.split(r" {3,}", line) for line in result.stdout.splitlines()]


FORMS = {
    "documents": lambda items: yaml.safe_dump_all(items).encode(),
    "list": lambda items: yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": items}).encode(),
    "json": lambda items: json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent="\t").encode(),
    "windows": lambda items: yaml.safe_dump_all(items).replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", FORMS)
def test_apply_reads_every_form(team, form):
    content = FORMS[form]([local_queue("a", team.name), local_queue("b", team.name)])
    assert team.cli("apply", "-f", "-", stdin=content).stdout == "localqueue/a created\nlocalqueue/b created\n"
    assert team.cli("apply", "-f", "-", stdin=content).stdout == "localqueue/a unchanged\nlocalqueue/b unchanged\n"


def test_what_kubectl_or_get_printed_can_be_applied_and_stays_ours(team):
    exported = team.json("get", "cq", team.name)
    assert "unchanged" in team.cli("apply", "-f", "-", stdin=json.dumps(exported)).stdout
    exported["metadata"] |= {"uid": "1234", "generation": 7, "resourceVersion": "9", "finalizers": ["a/b"]}
    exported["spec"]["queueingStrategy"] = "StrictFIFO"
    assert "configured" in team.cli("apply", "-f", "-", stdin=yaml.safe_dump(exported)).stdout
    assert team.json("get", "cq", team.name)["metadata"] == {"name": team.name}


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"clusterQueu": "x"}, "spec.clusterQueu: unknown field"),
        ({"clusterQueue": "x"}, "spec.clusterQueue: cannot be"),
    ],
)
def test_an_invalid_file_changes_nothing(team, tmp_path, spec, named):
    path = tmp_path / "queues.yaml"
    path.write_text(yaml.safe_dump_all([local_queue("fine", team.name), manifest("LocalQueue", team.name, spec=spec)]))
    assert f"{path}, document 2 (LocalQueue {team.name}): {named}" in team.cli("apply", "-f", path, code=1).stderr
    assert team.cli("get", "lq", "-o", "name").stdout == f"localqueue/{team.name}\n"


@pytest.mark.parametrize(("queues", "named"), [([""], "spec.queueName: required"), (["fine"] * 2, "metadata.name: ")])
def test_work_that_would_be_refused_keeps_the_queues_beside_it_from_being_applied(team, queues, named):
    pod_sets = [{"template": {"spec": {"containers": [{"name": "main"}]}}}]
    work = [manifest("Workload", "w", spec={"queueName": queue, "podSets": pod_sets}) for queue in queues]
    content = FORMS["json"]([local_queue("fine", team.name), *work])
    assert named in team.cli("apply", "-f", "-", stdin=content, code=1).stderr
    assert team.cli("get", "lq", "-o", "name").stdout == f"localqueue/{team.name}\n"


def test_a_clusters_object_is_not_ours_to_change(team):
    owned = local_queue("owned", team.name)
    owned["metadata"] |= {"namespace": team.name, "uid": "u-1", "generation": 1}
    inboxes = team.stack.store.inboxes
    assert inboxes.rejections(inboxes.send([ManifestCommand("apply", owned)], "control"), 60) == {}
    assert "kubectl" in team.cli("apply", "-f", "-", stdin=json.dumps(owned), code=1).stderr
    assert "kubectl" in team.cli("delete", "lq", "owned", code=1).stderr
    assert "kubectl" in team.cli("stop", "lq", "owned", code=1).stderr


def test_a_namespace_that_disagrees_is_refused(team):
    elsewhere = local_queue("a", team.name) | {"metadata": {"name": "a", "namespace": "other"}}
    assert "metadata.namespace" in team.cli("apply", "-f", "-", stdin=json.dumps(elsewhere), code=1).stderr


def test_create_queue_never_overwrites(team):
    name = f"{team.name}-new"
    assert team.cli("create", "queue", name, "--cpu", 3).stdout.count("created") == 2
    assert "already exists" in team.cli("create", "queue", name, "--cpu", 5, code=1).stderr
    assert "default cpu 0/3" in team.cli("get", "cq", name, "-o", "wide").stdout


def test_tables_have_kueues_columns(team):
    for name in "abc":
        team.submit("--name", name, "--label", f"letter={name}")
    assert rows(team.cli("get", "localqueues")) == [
        ["NAME", "CLUSTERQUEUE", "PENDING WORKLOADS", "ADMITTED WORKLOADS"],
        [team.name, team.name, "1", "2"],
    ]
    assert [team.name, team.name, team.name, "1", "2"] in rows(team.cli("get", "lq", "-A"))
    assert rows(team.cli("get", f"cq/{team.name}")) == [["NAME", "COHORT", "PENDING WORKLOADS"], [team.name, "1"]]
    header, first, _, last = rows(team.cli("get", "wl"))
    assert header == ["NAME", "QUEUE", "RESERVED IN", "ADMITTED", "FINISHED", "AGE"]
    assert (first[:-1], last[:-1]) == (["a", team.name, team.name, "True"], ["c", team.name])


@pytest.mark.parametrize(
    ("selector", "names"),
    [("x=1", "a"), ("x!=1", "bc"), ("x in (1, 2),x notin (1)", "b"), ("x", "ab"), ("!x", "c"), ("x==3", "")],
)
def test_selectors(team, selector, names):
    for name, labels in {"a": {"x": "1"}, "b": {"x": "2"}, "c": {}}.items():
        team.client.submit(queue=team.name, name=name, labels=labels)
    assert [each["metadata"]["name"] for each in team.json("get", "wl", "-l", selector)["items"]] == list(names)


def test_a_long_list_is_cut_with_a_warning_and_keeps_what_runs(team):
    team.submit("--name", "many", "--array", "0-19")
    result = team.cli("get", "wl", "--limit", 2, "-o", "name")
    assert result.stdout.split() == ["workload/many-0", "workload/many-1"]
    assert "--limit 0" in result.stderr


@pytest.mark.parametrize("command", ["get wl -l x=none", "get wl,wl -l x=none", "inspect wl -l x=none"])
def test_a_long_search_says_why_once(team, monkeypatch, command):
    team.submit("--name", "many", "--array", "0-1")
    usual = team.cli(*command.split())
    assert "Note:" not in usual.stderr
    monkeypatch.setattr(lookup, "_QUICK_PAGES", 0)
    long = team.cli(*command.split())
    assert len(re.findall(r"Note: looking through up to \d+ workloads", long.stderr)) == 1
    assert len(rows(long)) == len(rows(usual))


def test_a_search_goes_on_past_pages_with_no_match(team, monkeypatch):
    team.submit("--name", "many", "--array", "0-599")  # more than Redis keeps in one block, which it returns whole
    team.client.submit(queue=team.name, name="rare", labels={"x": "1"})
    monkeypatch.setattr(views, "_SCAN_PAGE", 10)
    assert team.cli("get", "wl", "-l", "x=1", "-o", "name").stdout == "workload/rare\n"
    assert len(team.cli("get", "wl", "many", "-o", "name").stdout.split()) == 600
    team.cli("cancel", "--all")


def test_a_queue_by_name_is_as_it_is_in_the_list(team):
    for kind in ("cq", "lq"):
        assert team.json("get", kind, team.name) in team.json("get", kind)["items"]
    assert "not found in namespace other" in team.cli("get", "lq", team.name, "-n", "other", code=1).stderr


def test_the_plain_table_is_the_same_from_an_outline_as_from_the_whole_object():
    checked = queue("checked", 1, admissionChecksStrategy={"admissionChecks": [{"name": "check"}]})
    active = {"conditions": [{"type": "Active", "status": "True"}]}
    check = manifest("AdmissionCheck", "check", spec={"controllerName": "example.com/check"}, status=active)
    story = Story(*queue("a", 1, preemption={"withinClusterQueue": "LowerPriority"}), check, *checked)
    columns, seen = columns_of("Workload", wide=False, with_namespace=True, at_ms=story.now), set()
    for step in (
        lambda: story.submit("low"),
        lambda: story.submit("reserved", "checked"),
        lambda: story.submit("high", priority=9),
        lambda: story.release("low"),
        lambda: story.finish("high"),
        lambda: story.submit("never", cpu=2),
        lambda: story.send(("cancel", {"name": "never"})),
    ):
        step()
        for workload in story.state.workloads.values():
            outline, whole = lookup.workload_outline(workload), workload_manifest(workload)
            assert [column.read(outline) for column in columns] == [column.read(whole) for column in columns]
            seen.add((workload.state, workload.attempt > 0))
    held = {(state, True) for state in ("Reserved", "Admitted", "Evicting")}
    assert seen == held | {(state, has_run) for state in ("Pending", "Finished") for has_run in (True, False)}


def test_mistakes_are_named(team):
    assert "did you mean localqueues?" in team.cli("get", "localqeues", code=1).stderr
    assert f"workload 'x' not found in namespace {team.name}" in team.cli("get", "wl", "x", code=1).stderr
    assert "selector" in team.cli("get", "wl", "-l", "a=(", code=1).stderr
    assert team.cli("get", "wl").stderr == f"No resources found in {team.name} namespace.\n"


def test_inspect_shows_totals_and_why_a_workload_waits(team):
    team.submit("--name", "first", "--cpu", "1500m")
    team.submit("--name", "second", "--annotation", "note=\x1b[2J", "--", "echo", "a b")
    assert re.search(
        r"Flavors Usage:\n.*Name: +default\n.*Total: +1500m", team.cli("describe", "cq", team.name).stdout, re.S
    )
    shown = team.cli("inspect", "workload", "second").stdout
    assert re.search(r"^State: +Pending\nMessage: +.*cpu.*\nCommand: +echo 'a b'$", shown, re.M)
    assert r"note:  \x1b[2J" in shown


def test_watch_prints_changes(team):
    first = team.client.submit(queue=team.name, name="first", requests={"cpu": 2})
    watches = [team.stack.start(*words, "-w", "-n", team.name) for words in (["get", "wl", "-o", "wide"], ["events"])]
    eventually(lambda: all("first" in watch.log() for watch in watches))
    team.client.submit(queue=team.name, name="second")
    first.finish()
    eventually(lambda: re.search("second .* Admitted", watches[0].log()))
    eventually(lambda: re.search("Admitted .*/second", watches[1].log()))
    assert watches[0].log().count("NAME") == 1
    for watch in watches:
        watch.stop()


def test_events(team):
    team.client.submit(queue=team.name, name="a").finish("Failed", "no\x1b luck")
    assert [each["type"] for each in team.json("events", "--for", "a")["items"]] == [
        "Submitted",
        "Admitted",
        "Finished",
    ]
    assert rows(team.cli("events", "--type", "finished"))[1][1:] == [
        "Finished",
        f"{team.name}/a",
        r"attempt=1 outcome=Failed: no\x1b luck",
    ]


def test_delete(team):
    eventually(team.shell("echo up; sleep 600", name="a", requests={"cpu": 2}).logs)
    team.submit("--name", "b")
    assert "not found" in team.cli("delete", "wl", "b", "typo", code=1).stderr
    assert team.cli("delete", "wl", "b", "typo", "--ignore-not-found").stdout == "workload/b deleted\n"
    assert "once nothing uses it" in team.cli("delete", "cq", team.name).stdout
    assert team.cli("delete", "workloads", "--all").stdout == "workload/a deleted\n"
    assert team.states() == {}
    team.cli("get", "cq", team.name, code=1)
    team.cli("delete", "-f", "-", stdin=json.dumps(local_queue(team.name, team.name)))
    assert team.json("get", "lq")["items"] == []


@pytest.mark.parametrize("kind", ["clusterqueue", "localqueue"])
def test_stop_holds_then_drains_and_resume_admits_again(team, kind):
    running = team.shell("echo up; sleep 600", name="running")
    eventually(running.logs)
    team.cli("stop", kind, team.name, "--keep-already-running")
    team.submit("--name", "held")
    assert team.states() == {"running": "Admitted", "held": "Pending"}
    team.cli("stop", kind, team.name)
    eventually_equal(team.states, {"running": "Pending", "held": "Pending"})
    team.cli("resume", kind, team.name)
    assert (team.states(), running.status().attempt) == ({"running": "Admitted", "held": "Admitted"}, 2)
    running.cancel()


def test_a_workload_is_deactivated_and_activated(team):
    work = team.shell('echo "attempt $TIDEGATE_ATTEMPT"; [ $TIDEGATE_ATTEMPT = 2 ] || sleep 600', name="work")
    eventually(work.logs)
    team.cli("stop", "workload", "work")
    eventually_equal(team.states, {"work": "Pending"})
    assert team.json("get", "wl", "work")["spec"]["active"] is False
    team.cli("resume", "workload/work")
    team.cli("wait", "work")
    assert [team.cli("logs", "work", *flags).stdout for flags in ([], ["--attempt", 1])] == [
        "attempt 2\n",
        "attempt 1\n",
    ]


def test_what_is_lent_adds_up_to_what_is_borrowed(team):
    name = team.name
    members = [each for n, cpu in enumerate((0, 1, 1)) for each in queue(f"{name}-{n}", cpu, cohortName=name)]
    cohort = manifest("Cohort", name, spec={"resourceGroups": queue("x", 2)[0]["spec"]["resourceGroups"]})
    team.cli(
        "apply", "-f", "-", stdin=json.dumps([each for each in (cohort, *members) if each["kind"] != "LocalQueue"])
    )
    team.client.apply(local_queue("borrower", f"{name}-0"))
    team.cli("submit", "-q", "borrower", "--cpu", 2)
    rows = team.cli("get", "cq", *(f"{name}-{n}" for n in range(3)), "-o", "wide").stdout.splitlines()
    borrowed, lent = (rows[0].index(header) for header in ("BORROWED", "LENT"))
    assert [(row[borrowed:lent].strip(), row[lent:]) for row in rows[1:]] == [
        ("default cpu 2", ""),
        *[("", "default cpu 500m")] * 2,
    ]
    assert team.cli("get", "cohort", name, "-o", "wide").stdout.rstrip().endswith("default cpu 1")
    assert "Lent Of Its Own:  1" in team.cli("inspect", "cohort", name).stdout
    assert "loans" not in team.json("get", "cq", f"{name}-1")["status"]
