"""What makes a backlog of starts cheap: merge patches, and looks that wait."""

import asyncio

import pytest

from tidegate.adapters.kubernetes import echoes
from tidegate.adapters.kubernetes.api import Api, ApiError
from tidegate.adapters.kubernetes.cluster import Cluster
from tidegate.adapters.kubernetes.patches import merge_patch
from tidegate.adapters.kubernetes.resources import JOBS
from tidegate.engine.model.configuration import Configuration
from tools import sample_manifests as samples


def test_a_merge_patch_has_only_what_differs():
    old = {"metadata": {"labels": {"a": "1", "b": "2"}}, "spec": {"suspend": True, "tolerations": [{"key": "x"}]}}
    new = {"metadata": {"labels": {"a": "1"}}, "spec": {"suspend": False, "tolerations": [{"key": "x"}, {"key": "y"}]}}
    assert merge_patch(old, new) == {"metadata": {"labels": {"b": None}}, "spec": new["spec"]}
    assert merge_patch(old, old) == {}


@pytest.fixture
def started():
    looks = []
    waiting = echoes.Echoes(looks.append)
    with waiting.putting_off("a"):
        waiting.job_changed("a")
    waiting.catch_up(is_busy=True)
    assert looks == []
    return waiting, looks


@pytest.mark.parametrize("cause", ["the starts are done", "it is overdue", "the job changes again"])
def test_a_look_that_was_put_off_is_made_once(started, monkeypatch, cause):
    waiting, looks = started
    if cause == "it is overdue":
        monkeypatch.setattr(echoes, "_LONGEST_WAIT_S", 0)
    elif cause == "the job changes again":
        waiting.job_changed("a")
    waiting.catch_up(is_busy=cause != "the starts are done")
    assert looks == ["a"]
    waiting.catch_up(is_busy=False)
    assert looks == ["a"]


@pytest.mark.parametrize("meanwhile", ["nothing", "an annotation", "a label"])
def test_a_job_at_rest_is_changed_unless_what_was_judged_has_changed(tenant, meanwhile):
    tenant.plane.request("POST", JOBS.path(tenant.name), samples.job("j", tenant.name, None, {}, suspend=True))
    old = tenant.patch(JOBS, "j", {"metadata": {"annotations": {"a": "1"}}})
    if meanwhile != "nothing":
        tenant.patch(JOBS, "j", {"metadata": {f"{meanwhile.split()[1]}s": {"b": "2"}}})

    async def scale():
        async with Api.from_kubeconfig(str(tenant.plane.kubeconfig)) as api:
            new = {**old, "spec": {**old["spec"], "parallelism": 3}}
            return await Cluster(api, Configuration()).change_at_rest(JOBS, old, new)

    if meanwhile == "a label":
        with pytest.raises(ApiError):
            asyncio.run(scale())
    else:
        assert asyncio.run(scale())["spec"]["parallelism"] == 3
