import pytest

from tests.support.stories.story import SECOND, Story, flavor, local_queue, manifest, queue


def check(name, active="True"):
    status = {"conditions": [{"type": "Active", "status": active}]}
    return manifest("AdmissionCheck", name, spec={"controllerName": "example.com/checker"}, status=status)


def checked_queue(*rules):
    flavors = {"default": {"cpu": 1}, "spot": {"cpu": 1}}
    return queue("a", flavors=flavors, admissionChecksStrategy={"admissionChecks": list(rules)})


@pytest.fixture
def story():
    rules = {"name": "budget"}, {"name": "capacity", "onFlavors": ["spot"]}
    return Story(flavor("spot"), check("budget"), check("capacity"), *checked_queue(*rules))


def answer(story, name, check, state, **fields):
    story.send(("check", {"name": name, "check": check, "state": state, **fields}))


def checks(workload):
    return {check.name: check.state for check in workload.checks}


def test_a_workload_holds_quota_but_starts_only_when_the_checks_of_its_flavors_are_ready(story):
    for name in ("on-default", "on-spot", "waiting"):
        story.submit(name)
    assert checks(story["on-spot"]) == {"budget": "Pending", "capacity": "Pending"}
    assert checks(story["on-default"]) == checks(story["waiting"]) == {"budget": "Pending"}
    status = story.status("ClusterQueue/a")
    assert (status.pending_workloads, status.reserving_workloads, status.admitted_workloads) == (1, 2, 0)

    answer(story, "on-spot", "budget", "Ready")
    assert story["on-spot"].state == "Reserved"
    answer(story, "on-spot", "capacity", "Ready", podSetUpdates=[{"name": "main", "labels": {"pool": "7"}}])
    assert story["on-spot"].state == "Admitted"
    assert story["on-spot"].checks[1].pod_set_updates[0].labels == {"pool": "7"}
    answer(story, "on-spot", "capacity", "Pending")
    assert story["on-spot"].state == "Admitted"


def test_retry_evicts_waits_and_resets_every_check(story):
    story.submit("job")
    answer(story, "job", "budget", "Ready")
    answer(story, "job", "budget", "Retry", requeueAfterSeconds=30, attempt=1)
    assert (story["job"].state, story["job"].eviction.reason) == ("Evicting", "AdmissionCheck")
    story.release("job")
    answer(story, "job", "budget", "Retry", attempt=1)
    story.change_leader()
    story.wait(30 * SECOND - 1)
    assert story["job"].state == "Pending"
    story.wait(1)
    assert (story["job"].state, story["job"].attempt) == ("Reserved", 2)
    assert (story["job"].checks[0].state, story["job"].checks[0].retry_count) == ("Pending", 1)


def test_a_retried_workload_goes_to_the_back_of_the_line(story):
    for name in ("job", "other", "younger"):
        story.submit(name)
    answer(story, "job", "budget", "Retry")
    assert (story["job"].state, story["younger"].state) == ("Pending", "Reserved")


def test_rejected_deactivates_and_frees_quota_that_was_never_used(story):
    story.submit("job")
    answer(story, "job", "budget", "Rejected", message="over budget")
    assert (story["job"].state, story["job"].active, story["job"].deactivation_cause) == (
        "Pending",
        False,
        "AdmissionCheck",
    )
    assert "over budget" in story["job"].eviction.message


def test_removing_a_check_from_the_queue_admits_those_that_waited_for_it(story):
    story.submit("job")
    story.apply(*checked_queue({"name": "capacity", "onFlavors": ["spot"]}))
    assert (story["job"].state, story["job"].checks) == ("Admitted", ())


def test_holding_a_queue_cancels_its_reservations_without_an_eviction(story):
    story.submit("job")
    story.send(("stop", {"kind": "ClusterQueue", "name": "a", "policy": "Hold"}))
    assert (story["job"].state, story["job"].evictions) == ("Pending", ())


def test_a_queue_is_inactive_until_its_checks_are_active():
    story = Story(flavor("spot"), *checked_queue({"name": "budget"}))
    story.submit("job")
    assert story.status("ClusterQueue/a").conditions[0].reason == "AdmissionCheckNotFound"
    story.apply(check("budget", "False"))
    assert story.status("ClusterQueue/a").conditions[0].reason == "AdmissionCheckInactive"
    story.apply(check("budget"))
    assert story["job"].state == "Reserved"


@pytest.mark.parametrize(
    "commands",
    [
        [("apply", queue("a", cpu=3)[0])],
        [("update", {"name": "job", "queue": "b"})],
        [("delete", {"kind": "LocalQueue", "name": "a"}), ("apply", local_queue("a", "b"))],
    ],
    ids=["check removed", "workload moved", "LocalQueue moved"],
)
def test_a_waiting_workload_is_not_held_back_by_a_check_that_no_longer_applies(story, commands):
    story.apply(*queue("b"))
    for name in ("one", "two", "job"):
        story.submit(name)
    answer(story, "job", "budget", "Retry")
    story.send(*commands)
    assert (story["job"].state, story["job"].checks) == ("Admitted", ())


def test_a_waiting_workload_lists_a_check_that_its_queue_gains():
    story = Story(flavor("spot"), check("budget"), *queue("a"))
    story.submit("job", cpu=9)
    story.apply(*checked_queue({"name": "budget"}))
    assert checks(story["job"]) == {"budget": "Pending"}


def test_applying_a_check_without_a_status_keeps_what_its_controller_said(story):
    story.apply(manifest("AdmissionCheck", "budget", spec={"controllerName": "example.com/checker"}))
    assert story.status("ClusterQueue/a").conditions[0].reason == "Ready"
