"""Replaying a log or a trace under changed queues."""

import json
import runpy

import pytest

from tests.support.paths import ROOT
from tests.support.stories.random_story import random_steps
from tests.support.stories.story import HOUR, MINUTE, SECOND, Story, manifest, queue
from tidegate.engine.answers.simulation.proposal import Proposal
from tidegate.engine.answers.simulation.trace import read_trace
from tidegate.engine.answers.simulation.what_if import replay, run_trace
from tidegate.engine.client.answers import read_change
from tidegate.engine.fold.evolve import fold
from tidegate.engine.model.config.configuration import parse_configuration
from tidegate.engine.model.files import FileError
from tidegate.engine.model.objects.manifests import parse_manifest
from tidegate.engine.state.state import State

BACKFILL = ROOT / "examples" / "backfill"


def what_if(story, *manifests, configuration=None):
    change = Proposal(
        [parse_manifest(each) for each in manifests], configuration and parse_configuration(configuration)
    )
    return replay(State(), story.events, change, story.now)


def one_at_a_time(*names, run_ms=10 * MINUTE):
    story = Story(*queue("a", 1))
    for name in names:
        story.submit(name)
    for name in names:
        story.wait(run_ms)
        story.finish(name)
    return story


@pytest.mark.parametrize("seed", range(24))
def test_with_no_change_the_log_is_reproduced(seed):
    *_, story = random_steps(seed)
    comparison = what_if(story)
    assert comparison.before.total.admissions > 0
    assert comparison.same_order
    assert comparison.after.total == comparison.before.total


@pytest.mark.parametrize("seed", range(8))
def test_a_replay_can_start_from_a_snapshot(seed):
    for step, story in enumerate(random_steps(seed)):
        if step == 30:
            cut = len(story.events)
    comparison = replay(fold(story.events[:cut]), story.events[cut:], Proposal(), story.now)
    assert comparison.same_order
    assert comparison.after.total == comparison.before.total


@pytest.mark.parametrize("seed", range(4))
def test_any_log_can_be_replayed_under_other_queues(seed):
    *_, story = random_steps(seed)
    roomy = [queue(name, 1000)[0] for name in "abc"]
    assert what_if(story, *roomy).after.total.preemptions == 0
    tight = [queue(name, 1, preemption={"withinClusterQueue": "LowerPriority"})[0] for name in "abc"]
    assert what_if(story, *tight).after.total.utilisation["cpu"] <= 1


@pytest.mark.parametrize(
    "command",
    [
        ("delete", {"kind": "Job", "name": "job-parent", "uid": "parent"}),
        ("update", {"name": "job-cleanup", "annotations": {"tidegate/after-any": ""}}),
    ],
)
def test_a_replay_knows_that_a_parent_in_a_cluster_was_deleted_or_taken_off_the_list(command):
    story = Story(*queue("a"))
    for name, annotations in (("parent", {}), ("cleanup", {"tidegate/after-any": "parent"})):
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name}
        story.submit(f"job-{name}", uid=name, owner=owner, annotations=annotations)
    story.wait(MINUTE)
    story.send(command)
    comparison = what_if(story)
    assert comparison.after.total == comparison.before.total
    assert comparison.after.total.admissions == 2


def test_more_quota_shortens_the_waits_and_keeps_the_run_times():
    comparison = what_if(one_at_a_time("x", "y", "z"), queue("a", 2)[0])
    before, after = comparison.before, comparison.after
    assert comparison.changed == ["ClusterQueue/a"]
    assert (before.span_ms, before.total.max_wait_ms, before.total.utilisation) == (
        30 * MINUTE,
        20 * MINUTE,
        {"cpu": 1},
    )
    assert (after.span_ms, after.total.max_wait_ms, after.total.utilisation) == (
        20 * MINUTE,
        10 * MINUTE,
        {"cpu": 0.75},
    )


def test_work_that_no_longer_fits_counts_with_its_wait_so_far():
    after = what_if(one_at_a_time("x", "y"), queue("a", 0)[0]).after.cluster_queues["a"]
    assert (after.admissions, after.still_waiting, after.max_wait_ms) == (0, 2, 20 * MINUTE)


def test_the_present_manifests_are_no_change_even_if_they_were_edited_on_the_way():
    story = Story(*queue("a", 0))
    story.submit("x")
    story.wait(HOUR)
    story.apply(*queue("a", 1))
    comparison = what_if(story, *queue("a", 1))
    assert (comparison.changed, comparison.after.total.max_wait_ms) == ([], HOUR)


def test_preempted_work_starts_again_from_the_beginning():
    story = Story(*queue("a", 1))
    story.submit("long")
    story.wait(30 * MINUTE)
    story.submit("urgent", priority=9)
    for name, run_ms in (("long", 30 * MINUTE), ("urgent", MINUTE)):
        story.wait(run_ms)
        story.finish(name)
    story.wait(2 * HOUR)
    after = what_if(story, queue("a", 1, preemption={"withinClusterQueue": "LowerPriority"})[0]).after
    assert (after.total.preemptions, after.span_ms) == (1, 91 * MINUTE)


def test_a_changed_priority_class_reorders_the_line():
    story = Story(*queue("a", 1), manifest("WorkloadPriorityClass", "vip", value=-1))
    story.submit("first")
    story.submit("plain")
    story.submit("special", priorityClass="vip")
    for name in ("first", "plain", "special"):
        story.wait(MINUTE)
        story.finish(name)
    assert what_if(story).same_order
    assert not what_if(story, manifest("WorkloadPriorityClass", "vip", value=1)).same_order


def test_a_changed_configuration_holds_throughout():
    story = Story(*queue("a", 1))
    story.submit("x", requests={"cpu": "1", "example.com/licence": "1"})
    story.wait(HOUR)
    comparison = what_if(story, configuration={"resources": {"excludeResourcePrefixes": ["example.com"]}})
    assert (comparison.before.total.admissions, comparison.after.total.admissions) == (0, 1)
    assert comparison.notes == ["1 workload had not ended, so run times were assumed."]


def test_a_name_that_is_used_again_before_its_first_use_has_ended():
    story = Story(*queue("a", 2))
    story.submit("other")
    for uid in ("1", "2"):
        story.submit("x", uid=uid)
        story.wait(MINUTE)
        story.finish("x")
    story.finish("other")
    story.wait(HOUR)
    after = what_if(story, queue("a", 1)[0]).after
    assert (after.total.admissions, after.span_ms) == (3, 4 * MINUTE)


def test_a_timer_that_the_leader_met_late_keeps_its_recorded_time():
    story = Story(
        *queue("a", 1, annotations={"tidegate/min-run-time": "1m"}, preemption={"withinClusterQueue": "LowerPriority"})
    )
    story.submit("x")
    story.submit("y", priority=1)
    story.now += MINUTE + 40
    story.send()
    story.wait(SECOND)
    story.release("x")
    comparison = what_if(story)
    assert comparison.after.total.max_wait_ms == comparison.before.total.max_wait_ms == MINUTE + SECOND + 40


def test_backfill_bounds_the_wait_of_large_jobs_and_idles_less_than_strict_order(tmp_path):
    lines = runpy.run_path(BACKFILL / "make_trace.py")["make_trace"](days=3)
    (path := tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, lines)))
    queues, strict, backfill = (
        read_change([BACKFILL / f"{name}.yaml"], None, None, recursive=False)
        for name in ("queues", "strict", "backfill")
    )
    in_order, filled = (run_trace(queues, read_trace(path), change) for change in (strict, backfill))
    # It is held for after 30 minutes, and no job that runs by then may take more than 4.5 hours.
    bound_ms = 5 * HOUR
    assert filled.after.local_queues["default/large"].max_wait_ms <= bound_ms
    assert filled.before.local_queues["default/large"].max_wait_ms > 4 * bound_ms
    assert filled.after.total.utilisation["nvidia.com/gpu"] > in_order.after.total.utilisation["nvidia.com/gpu"]
    assert filled.after.total.mean_wait_ms < in_order.after.total.mean_wait_ms


LINE = '{"queue": "a", "requests": {"cpu": 1}, "atSeconds": 0, "runSeconds": 60}'


def test_a_trace_saved_on_windows_reads_like_any_other(tmp_path):
    (plain := tmp_path / "plain").write_text(f"{LINE}\n{LINE}")
    (windows := tmp_path / "windows").write_bytes(f"{LINE}\r\n{LINE}\r\n\r\n".encode("utf-8-sig"))
    assert read_trace(windows) == read_trace(plain)
    assert [arrival.name for arrival in read_trace(plain)] == ["line-1", "line-2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no workloads found"),
        (LINE.encode("utf-16"), "is not UTF-8 text"),
        (f"{LINE}\n{LINE.replace('60', '-1')}".encode(), "line 2: runSeconds"),
        (LINE.replace("1}", '"lots"}').encode(), r"line 1: requests\[cpu\]"),
        (LINE.replace("requests", "request").encode(), "did you mean requests"),
        (b"[" * 100_000, "line 1"),
    ],
    ids=range(6),
)
def test_a_bad_trace_is_refused_with_its_line_and_field(tmp_path, content, message):
    (path := tmp_path / "trace.jsonl").write_bytes(content)
    with pytest.raises(FileError, match=message):
        read_trace(path)
