"""Names, uids, and who owns a queue object."""

from tests.support.stories.story import Story, manifest, queue


def rejection(story, op, data):
    story.send((op, data), may_fail=True)
    assert story.events[-1].type == "Rejected"
    return story.events[-1].fact.message


def test_a_repeated_submit_creates_nothing_and_a_new_uid_may_reuse_a_finished_name():
    story = Story(*queue("a"))
    story.submit("job", uid="first")
    assert rejection(story, "submit", {"name": "job", "queue": "a", "uid": "second"}).startswith("name: ")
    story.finish("job")
    story.submit("job")
    assert story["job"].state == "Finished"

    story.submit("job", uid="second")
    assert (story["job"].uid, story["job"].state, story["job"].attempt) == ("second", "Admitted", 1)
    story.finish("job")
    story.change_leader()
    story.submit("job", uid="first")
    story.submit("renamed", uid="second")
    assert [event.fact.uid for event in story.events if event.type == "Submitted"] == ["first", "second"]


def test_an_object_from_a_cluster_ignores_older_versions_and_refuses_other_editors():
    def version(cpu, **metadata):
        cluster_queue, _ = queue("a", cpu=cpu)
        cluster_queue["metadata"] |= metadata
        return cluster_queue

    story = Story(version(1), version(3, uid="u", generation=3), version(2, uid="u", generation=2))
    assert story.state.queues["a"].held["default", "cpu"].nominal == 3000
    target = {"kind": "ClusterQueue", "name": "a"}
    assert rejection(story, "apply", version(9)).endswith("use: kubectl edit clusterqueue a")
    assert rejection(story, "delete", target).endswith("use: kubectl delete clusterqueue a")
    assert "kubectl patch clusterqueue a" in rejection(story, "stop", target | {"policy": "Hold"})

    story.send(("delete", target | {"uid": "an-earlier-one"}))
    assert "ClusterQueue/a" in story.state.objects
    story.send(("delete", target | {"uid": "u"}))
    assert "ClusterQueue/a" not in story.state.objects


def test_what_holds_quota_cannot_move_to_another_queue():
    story = Story(*queue("a"), *queue("b"))
    story.submit("job")
    assert (
        rejection(story, "update", {"name": "job", "queue": "b"})
        == "queue: cannot change while the workload holds quota"
    )


def test_a_creation_time_that_no_manifest_could_show_is_refused():
    submit = {"name": "job", "queue": "a", "createdAt": 2**48}
    assert rejection(Story(*queue("a")), "submit", submit).startswith("createdAt: ")


def test_a_refusal_names_the_key_of_a_map():
    submit = {"name": "job", "queue": "a", "requests": {"cpu": 1, "memory": None}}
    assert rejection(Story(*queue("a")), "submit", submit).startswith("requests[memory]: ")


def test_a_kueue_kind_that_is_not_supported_is_called_so():
    message = rejection(Story(), "apply", manifest("MultiKueueConfig", "far"))
    assert message == "kind: a MultiKueueConfig is for MultiKueue, which is not supported"


def test_a_queue_name_that_was_left_out_is_called_so():
    story = Story(manifest("LocalQueue", "a"))
    story.submit("job")
    assert story.reason("job") == "LocalQueue a names no ClusterQueue"
    story.send(("update", {"name": "job", "queue": ""}))
    assert story.reason("job") == "the workload names no LocalQueue"
