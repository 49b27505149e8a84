"""Each kind's defaults and rules. Every refusal must name the field."""

import copy

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate.engine.model.basics import labels
from tidegate.engine.model.basics.errors import InvalidError, decode
from tidegate.engine.model.objects.manifests import KINDS, Manifest, check_update, key_of, parse_manifest

TEMPLATE = {"spec": {"containers": [{"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "1"}}}]}}
GROUP = "spec.resourceGroups[0]"
QUOTA = f"{GROUP}.flavors[0].resources[0]"


def make(kind, spec=None, metadata=None, **top):
    base = {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": {"name": "x"} | (metadata or {})}
    return base | ({} if spec is None else {"spec": spec}) | top


def group(flavor="a", resource="cpu", **quota):
    resources = [{"name": resource, "nominalQuota": 4} | quota]
    return {"coveredResources": [resource], "flavors": [{"name": flavor, "resources": resources}]}


def queue(*groups, **spec):
    return make("ClusterQueue", {"resourceGroups": list(groups), **spec})


def workload(pod_set=None, **spec):
    return make("Workload", {"podSets": [{"template": TEMPLATE} | (pod_set or {})], **spec})


def job(metadata=None, **spec):
    return make("Job", {"template": TEMPLATE, **spec}, metadata)


VALID = [
    make("ResourceFlavor", {"nodeLabels": {"a/b": "c"}, "tolerations": [{"operator": "Exists"}]}),
    queue(group(borrowingLimit=0.5), cohortName="all", namespaceSelector={}, fairSharing={"weight": "0"}),
    queue(admissionChecksStrategy={"admissionChecks": [{"name": "c", "onFlavors": ["later"]}]}),
    make("LocalQueue", {"clusterQueue": "q"}, status={"pendingWorkloads": 3}),
    make("Cohort", {"parentName": "top", "resourceGroups": [group(lendingLimit=9)]}),
    make("WorkloadPriorityClass", value=-5),
    make("AdmissionCheck", {"controllerName": "c"}, status={"conditions": [{"type": "Active", "status": "True"}]}),
    make("Namespace"),
    make("PriorityClass", value=0, globalDefault=True, preemptionPolicy="Never"),
    make("LimitRange", {"limits": [{"type": "Container", "max": {"cpu": 1}}]}),
    make("RuntimeClass", handler="h", overhead={"podFixed": {"cpu": "10m"}}),
    workload({"count": 3, "minCount": 1}, active=False),
    job({"annotations": {labels.MIN_PARALLELISM: "1"}}, parallelism=2, backoffLimit=0),
]


@pytest.mark.parametrize("data", VALID, ids=lambda data: data["kind"])
def test_an_object_survives_encoding(data):
    untouched = copy.deepcopy(data)
    parsed = parse_manifest(data)
    encoded = msgspec.json.encode(parsed)
    assert parse_manifest(msgspec.json.decode(encoded)) == decode(encoded, Manifest) == parsed
    assert data == untouched


def test_defaults_are_kueues():
    assert msgspec.to_builtins(parse_manifest(make("ClusterQueue")).spec) == {
        "queueingStrategy": "BestEffortFIFO",
        "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
        "preemption": {
            "withinClusterQueue": "Never",
            "reclaimWithinCohort": "Never",
            "borrowWithinCohort": {"policy": "Never"},
        },
        "stopPolicy": "None",
    }


def test_namespaces_and_keys():
    assert key_of(parse_manifest(make("LocalQueue"))) == "LocalQueue/default/x"
    assert key_of(parse_manifest(make("Cohort", metadata={"namespace": "stray"}))) == "Cohort/x"
    assert parse_manifest(make("Namespace")).metadata.labels == {labels.NAMESPACE_NAME: "x"}


def test_nulls_and_kubectls_own_fields_make_no_difference():
    metadata = {"labels": None, "resourceVersion": "7", "annotations": {labels.LAST_APPLIED: "{}"}}
    assert parse_manifest(make("ClusterQueue", {"preemption": None}, metadata)) == parse_manifest(make("ClusterQueue"))


def test_a_check_is_active_only_when_its_controller_says_so():
    assert parse_manifest(VALID[6]).active
    assert not parse_manifest(VALID[6] | {"status": {}}).active


@pytest.mark.parametrize(
    ("spec", "count"), [({}, 1), ({"parallelism": 0}, 0), ({"parallelism": 9, "completions": 3}, 3)]
)
def test_a_jobs_pod_count(spec, count):
    assert parse_manifest(job(**spec)).pod_count == count


def test_v1beta1_means_the_same():
    old = {"apiVersion": labels.OLD_API_VERSION}
    fungibility = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
    assert parse_manifest(queue(cohort="all", admissionChecks=["c"], flavorFungibility=fungibility) | old) == (
        parse_manifest(
            queue(
                cohortName="all",
                admissionChecksStrategy={"admissionChecks": [{"name": "c"}]},
                flavorFungibility={"whenCanPreempt": "MayStopSearch"},
            )
        )
    )
    by_name = workload(priority=1, priorityClassName="p", priorityClassSource="scheduling.k8s.io/priorityclass")
    assert parse_manifest(by_name | old).spec.priority_class_ref.kind == "PriorityClass"
    assert parse_manifest(make("AdmissionCheck", {"controllerName": "c", "retryDelayMinutes": 15}) | old)


def annotated(key, value, **spec):
    return job({"annotations": {key: value}}, **spec), f"metadata.annotations[{key}]"


@pytest.mark.parametrize(
    ("data", "field"),
    [
        ([], ""),
        ({"kind": "Pod"}, "kind"),
        (make("Job") | {"apiVersion": "v1"}, "apiVersion"),
        (make("Cohort", metadata={"name": "Upper"}), "metadata.name"),
        (make("Cohort", metadata={"name": "x\n"}), "metadata.name"),
        (make("LocalQueue", metadata={"namespace": "a.b"}), "metadata.namespace"),
        (make("Cohort", metadata={"labels": {"a": "b c"}}), "metadata.labels[a]"),
        (make("Cohort", sepc={}), "sepc"),
        (make("WorkloadPriorityClass"), "value"),
        (make("WorkloadPriorityClass", value=2**31), "value"),
        (make("AdmissionCheck"), "spec.controllerName"),
        (make("ResourceFlavor", {"topologyName": "t"}), "spec.nodeLabels"),
        (make("ResourceFlavor", {"nodeTaints": [{"key": "a", "effect": "NoExecute"}] * 2}), "spec.nodeTaints[1]"),
        (make("ResourceFlavor", {"tolerations": [{"value": "a"}]}), "spec.tolerations[0].operator"),
        (make("ResourceFlavor", {"tolerations": [{"key": "a", "efect": "b"}]}), "spec.tolerations[0]"),
        (queue(cohort="all"), "spec.cohort"),
        (queue(group(flavor="A")), f"{GROUP}.flavors[0].name"),
        (queue(group(nominalQuota="4 cores")), f"{QUOTA}.nominalQuota"),
        (queue(group(name="memory")), f"{QUOTA}.name"),
        (queue(group(borrowingLimit=1)), f"{QUOTA}.borrowingLimit"),
        (queue(group(lendingLimit=5), cohortName="c"), f"{QUOTA}.lendingLimit"),
        (queue(group() | {"coveredResources": ["cpu", "memory"]}), f"{GROUP}.flavors[0].resources"),
        (queue(group(), group(flavor="b")), "spec.resourceGroups[1].coveredResources[0]"),
        (queue(group(), group(resource="gpu")), "spec.resourceGroups[1].flavors[0].name"),
        (queue(*(group(f"f{n}", f"r{n}") for n in range(17))), "spec.resourceGroups"),
        (queue(fairSharing={"weight": "1n"}), "spec.fairSharing.weight"),
        (queue(flavorFungibility={"preference": "PreemptionOverBorrowing"}), "spec.flavorFungibility.preference"),
        (
            queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}),
            "spec.preemption.borrowWithinCohort.policy",
        ),
        (
            queue(namespaceSelector={"matchExpressions": [{"key": "a", "operator": "In"}]}),
            "spec.namespaceSelector.matchExpressions[0].values",
        ),
        (
            queue(group(), admissionChecksStrategy={"admissionChecks": [{"name": "c", "onFlavors": ["b"]}]}),
            "spec.admissionChecksStrategy.admissionChecks[0].onFlavors[0]",
        ),
        (make("Cohort", {"resourceGroups": [group(borrowingLimit=1)]}), f"{QUOTA}.borrowingLimit"),
        (make("Workload"), "spec.podSets"),
        (make("Workload", {"podSets": [{"template": {}}] * 2}), "spec.podSets[1].name"),
        (workload({"minCount": 2}), "spec.podSets[0].minCount"),
        (workload(priorityClassRef={"group": labels.GROUP, "kind": "PriorityClass", "name": "p"}), "spec.priority"),
        (make("Job"), "spec.template.spec.containers"),
        (job(parallelism=-1), "spec.parallelism"),
        (
            job(template={"spec": {"containers": [{"resources": {"limits": {"cpu": "-1"}}}]}}),
            "spec.template.spec.containers[0].resources.limits[cpu]",
        ),
        (job({"labels": {labels.QUEUE_NAME: "A"}}), f"metadata.labels[{labels.QUEUE_NAME}]"),
        (job({"labels": {labels.MAX_EXEC_TIME: "0"}}), f"metadata.labels[{labels.MAX_EXEC_TIME}]"),
        annotated(labels.MIN_PARALLELISM, "2", parallelism=2),
        annotated(labels.COMPLETIONS_EQUAL_PARALLELISM, "true"),
        annotated(labels.ADMISSION_GATED_BY, "no-domain"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_field(data, field):
    with pytest.raises(InvalidError) as refusal:
        parse_manifest(data)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (queue(queueingStrategy="FIFO"), "spec.queueingStrategy: 'FIFO' is not one of BestEffortFIFO, StrictFIFO"),
        (queue(cohort="a"), "spec.cohort: unknown field; did you mean cohortName?"),
        (job({"labels": {"a": "b", "spot": True}}), "metadata.labels[spot]: must be a string: put the value in quotes"),
    ],
)
def test_messages_say_what_to_do(data, message):
    with pytest.raises(InvalidError) as refusal:
        parse_manifest(data)
    assert str(refusal.value) == message


@pytest.mark.parametrize("data", [b"\xff", b'{"kind":"\xff"}', b"{", b'{"a":' * 100_000], ids=len)
def test_bytes_that_are_not_a_manifest(data):
    with pytest.raises(InvalidError):
        decode(data, Manifest)


@pytest.mark.parametrize(
    ("kind", "before", "after", "field"),
    [
        ("LocalQueue", {"clusterQueue": "a"}, {"clusterQueue": "b"}, "spec.clusterQueue"),
        ("AdmissionCheck", {"controllerName": "a"}, {"controllerName": "b"}, "spec.controllerName"),
        ("ResourceFlavor", {"topologyName": "t", "nodeLabels": {"a": "1"}}, {}, "spec.topologyName"),
    ],
)
def test_immutable_fields(kind, before, after, field):
    old = parse_manifest(make(kind, before, {"uid": "1"}))
    with pytest.raises(InvalidError, match=field):
        check_update(old, parse_manifest(make(kind, after)))
    check_update(old, parse_manifest(make(kind, after, {"uid": "2"})))


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.sampled_from(VALID), st.booleans(), st.integers(0, 1000), JUNK)
def test_junk_anywhere_is_refused_or_understood(valid, as_v1beta1, position, junk):
    data = copy.deepcopy(valid)
    if as_v1beta1:
        data["apiVersion"] = data["apiVersion"].replace("v1beta2", "v1beta1")
    found = list(places(data))
    parent, key = found[position % len(found)]
    parent[key] = junk
    try:
        parsed = parse_manifest(data)
    except InvalidError:
        return
    assert decode(msgspec.json.encode(parsed), Manifest) == parsed
