"""One record is all that a kind of job needs to be found, reviewed and allowed."""

import asyncio

import pytest

from tidegate.adapters.kubernetes.install.rbac import adapter_rbac, batch_roles
from tidegate.adapters.kubernetes.kinds.integration import Integration
from tidegate.adapters.kubernetes.kinds.managed import JobScope
from tidegate.adapters.kubernetes.kinds.object_finder import ObjectFinder
from tidegate.adapters.kubernetes.kinds.registry import INTEGRATIONS, enabled_integrations, job_finders
from tidegate.adapters.kubernetes.kinds.rendered.app_wrapper import AppWrapper
from tidegate.adapters.kubernetes.kube.admission_review import Review
from tidegate.adapters.kubernetes.kube.cluster import Cluster
from tidegate.adapters.kubernetes.kube.resources import PODS, Resource
from tidegate.adapters.kubernetes.webhook.component import WebhookServer
from tidegate.adapters.kubernetes.webhook.configurations import Registration
from tidegate.adapters.kubernetes.webhook.endpoint import Endpoint
from tidegate.adapters.kubernetes.webhook.hooks.paths import mutation_of
from tidegate.engine.model.config.configuration import parse_configuration

FRAMEWORK = "workload.codeflare.dev/appwrapper"
WIDGETS = Resource("example.com/v1", "Widget", "widgets")


async def review_widget(context, review):
    review.warnings.append("reviewed")


WIDGET = Integration(
    WIDGETS,
    lambda cluster, _: ObjectFinder(cluster, WIDGETS, AppWrapper),
    review_widget,
    {"": "get list watch", "/scale": "patch"},
    has_user_roles=True,
)


@pytest.fixture
def config(monkeypatch):
    monkeypatch.setitem(INTEGRATIONS, FRAMEWORK, WIDGET)
    return parse_configuration({"integrations": {"frameworks": [FRAMEWORK]}})


def test_its_jobs_are_found(config):
    cluster = Cluster(None, config)
    [finder] = job_finders(cluster)
    labels = {"kueue.x-k8s.io/queue-name": "main"}
    metadata = {"namespace": "team", "name": "w", "uid": "1", "resourceVersion": "1", "labels": labels}
    for handler in cluster.informer(WIDGETS).handlers:
        handler(None, {"metadata": metadata})
    assert [key.rpartition("-")[0] for key in finder.keys()] == ["team/widget-w"]  # noqa: SIM118


def test_the_webhook_is_registered_for_it_and_calls_its_reviewer(config):
    hooks = Registration(config, Endpoint.of(config, None), "adapter", enabled_integrations(config)).mutating()
    hook = hooks["webhooks"][0]
    assert hook["rules"][0]["resources"] == ["widgets"]
    assert hook["clientConfig"]["service"]["path"] == mutation_of(WIDGETS)

    cluster, review = Cluster(None, config), Review({"metadata": {}}, None)
    reviewers = WebhookServer(cluster, JobScope(cluster, job_finders(cluster)), lambda keys: {})._reviewers()
    asyncio.run(reviewers[mutation_of(WIDGETS)](review))
    assert review.warnings == ["reviewed"]


def test_the_adapter_and_users_get_their_rights(config):
    role = next(each for each in adapter_rbac(config) if each["kind"] == "ClusterRole")
    granted = [(each["resources"], each["verbs"]) for each in role["rules"] if each["apiGroups"] == ["example.com"]]
    assert granted == [(["widgets"], ["get", "list", "watch"]), (["widgets/scale"], ["patch"])]
    assert "kueue-widget-editor-role" in [each["metadata"]["name"] for each in batch_roles()]


def test_a_kind_that_is_queued_as_pods_brings_pods_with_it(config, monkeypatch):
    monkeypatch.setitem(INTEGRATIONS, FRAMEWORK, WIDGET._replace(queued_as_pods=True))
    assert [each.resource for each in job_finders(Cluster(None, config))] == [WIDGETS, PODS]


def test_with_every_kind_on_no_hook_is_without_rules():
    """The API server would drop the empty list, and the registration would be written again for ever."""
    config = parse_configuration({"integrations": {"frameworks": list(INTEGRATIONS)}})
    wanted = Registration(config, Endpoint.of(config), "adapter", enabled_integrations(config))
    assert [
        hook["name"]
        for each in (wanted.mutating(), wanted.validating())
        for hook in each["webhooks"]
        if not hook["rules"]
    ] == []
