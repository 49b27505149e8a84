"""A seeded story of crowded cohort trees in which no two workloads are alike, under every policy of the scheduler."""

import random
from itertools import chain

from tests.support.stories.story import MINUTE, SECOND, Story, flavor, local_queue, manifest, queue
from tools.kubernetes.sample_manifests import BLOCK, HOST, RACK, node, topology

STRATEGIES = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
OPTIONS = (
    {"tidegate/backfill-after": "0s"},  # first, because StrictFIFO does not take these
    {"tidegate/backfill-after": "20s"},
    {"tidegate/min-run-time": "30s"},
    {"tidegate/budget": "cpu=1", "tidegate/budget-period": "10m"},
)
BY_USAGE = {"admissionMode": "UsageBasedAdmissionFairSharing"}


def _queue(pick, name, cohort, is_fair, options):
    def quota(low, high):
        limits = pick.choice([{}, {}, {}, {"borrowingLimit": high // 2}, {"lendingLimit": 1}]) if cohort else {}
        return {"nominalQuota": pick.randint(low, high), **limits}

    reclaim = pick.choice(["Never", "LowerPriority", "Any", "Any"])
    preemption = {
        "withinClusterQueue": pick.choice(["Never", "LowerPriority", "LowerPriority", "LowerOrNewerEqualPriority"]),
        "reclaimWithinCohort": reclaim,
    }
    if reclaim != "Never" and not is_fair and pick.random() < 0.25:
        preemption["borrowWithinCohort"] = {"policy": "LowerPriority"}
    is_strict = pick.random() < 0.12
    flavors = ["default", "spot"][: pick.choice([1, 1, 2])]
    return queue(
        name,
        flavors={each: {"cpu": quota(1, 10), "memory": quota(50, 400)} for each in flavors},
        annotations=pick.choice(OPTIONS[2 * is_strict :]) if pick.random() < options else None,
        cohortName=cohort,
        preemption=preemption,
        queueingStrategy="StrictFIFO" if is_strict else "BestEffortFIFO",
        flavorFungibility={
            "whenCanBorrow": pick.choice(["MayStopSearch", "TryNextFlavor"]),
            "whenCanPreempt": pick.choice(["MayStopSearch", "TryNextFlavor"]),
        },
        fairSharing={"weight": pick.choice([1, 1, 1, 2, "500m", 0])},
        **({"admissionScope": BY_USAGE} if pick.random() < 0.2 else {}),
    )


def _submission(pick, name, names):
    count = pick.choice([{}, {}, {}, {"count": 2}, {"count": 3, "minCount": 1}])
    limit = pick.choice([{}, {"maxExecutionSeconds": pick.randint(5, 3000)}, {"maxExecutionSeconds": 4000}])
    requests = {"cpu": pick.choice([1, 1, 2, 3, 5, 9]), "memory": pick.choice([0, 20, pick.randint(1, 150)])}
    local = pick.choice(names) + pick.choice(["", "-too"])
    return {"name": name, "queue": local, "requests": requests, "priority": pick.choice([0, 0, 1, 2]), **count, **limit}


def _node(pick, number):
    labels = {"all": "yes", "spot": "yes" if number % 3 else "no", BLOCK: f"b{number // 6}", RACK: f"r{number // 3}"}
    spec = pick.choice([{}] * 6 + [{"unschedulable": True}, {"taints": [{"key": "t", "effect": "NoSchedule"}]}])
    return node(
        f"n{number}", {"cpu": pick.choice([3, 6, 9]), "memory": pick.randint(100, 400), "pods": 4}, labels, **spec
    )


def _cluster(pick):
    """Both flavors are placed, and share hosts."""
    return [
        topology("deep", (BLOCK, RACK, HOST)),
        topology("flat", (RACK, HOST)),
        flavor("default", nodeLabels={"all": "yes"}, topologyName="deep"),
        flavor("spot", nodeLabels={"spot": "yes"}, topologyName="flat"),
        *(_node(pick, number) for number in range(pick.choice([3, 6, 9]))),
    ]


def _as_gang(pick, fields):
    level = pick.choice([BLOCK, RACK, RACK, HOST])
    request = pick.choice([{}, {"required": level}, {"required": level}, {"preferred": level}])
    count = fields.pop("count", pick.choice([1, 2, 4]))
    requests = fields.pop("requests") | {"cpu": pick.choice([1, 1, 2, 3])}
    if count % 2 == 0 and pick.random() < 0.3:
        request = {**request, "podSetSliceRequiredTopology": HOST, "podSetSliceSize": 2}
    elif "minCount" not in fields and pick.random() < 0.3:
        request = {**request, "podSetGroupName": "g"} if request and pick.random() < 0.5 else request
        template = {"spec": {"containers": [{"resources": {"requests": requests}}]}}
        pod_sets = [{"name": name, "template": template, "topologyRequest": request} for name in ("one", "rest")]
        return fields | {"podSets": [pod_sets[0], pod_sets[1] | {"count": count}]}
    selector = pick.choice([{}] * 5 + [{"nodeSelector": {"spot": "yes"}}, {"tolerations": [{"operator": "Exists"}]}])
    return fields | {"count": count, "requests": requests, "topologyRequest": request, **selector}


def _node_change(pick):
    number = pick.randrange(9)
    unplaced = {"node": f"n{number}", "requests": {"cpu": pick.randint(0, 3)}}
    return pick.choice(
        [("apply", _node(pick, number))] * 2
        + [("delete", {"kind": "Node", "name": f"n{number}"}), ("occupy", unplaced)]
    )


def mixed_story(
    seed, settings=None, *, length=50, burst=(1, 1, 4), options=0.4, slow_victims=0.3, nodes=False, resizes=0
):
    """`options` is the share of queues with a policy of our own, and `slow_victims` that of releases that come late."""
    pick, delays = random.Random(seed), random.Random(seed)
    is_fair, names = seed % 3 == 0, "abcde"[: pick.randint(1, 5)]
    configuration = {"admissionFairSharing": {"usageHalfLifeTime": "1h"}, "tidegate": settings or {}}
    if is_fair:
        configuration["fairSharing"] = {
            "preemptionStrategies": pick.choice([STRATEGIES, STRATEGIES[:1], STRATEGIES[1:]])
        }
    cohorts = [manifest("Cohort", name, spec={"parentName": "root"}) for name in "xy"] * (seed % 2)
    queues = [_queue(pick, name, pick.choice(["x", "x", "x", "y", "y", ""]), is_fair, options) for name in names]
    seconds = [local_queue(f"{name}-too", name) for name in names]
    story = Story(
        *(_cluster(pick) if nodes else [flavor("spot")]),
        *cohorts,
        *chain(*queues),
        *seconds,
        configuration=configuration,
    )
    for number in range(length):
        batch = [_node_change(pick)] if nodes and pick.random() < 0.3 else []
        for part in range(pick.choice(burst)):
            fields = _submission(pick, f"w{number}-{part}", names)
            fields = _as_gang(pick, fields) if nodes else fields
            batch += [("submit", {**fields, "name": f"w{number}-{part}-{n}"}) for n in range(pick.choice([1, 1, 1, 3]))]
        holders = sorted(story.state.holders)
        ending = pick.sample(holders, min(len(holders), pick.choice([0, 1, 1, 3])))
        batch += _resizes(pick, story, resizes)
        story.send(*batch, *(("finish", {"name": key.partition("/")[2], "outcome": "Succeeded"}) for key in ending))
        while delays.random() >= slow_victims and (victims := _stopping(story)):
            story.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in victims))
        story.wait(pick.choice([1, 2 * SECOND, MINUTE]))
    return story


def _resizes(pick, story, how_many):
    running = [each.workload for _, each in sorted(story.state.holders.items()) if each.workload.state == "Admitted"]
    elastic = [each for each in running if not any(pods.min_count for pods in each.pod_sets)]
    return [
        ("resize", {"name": each.name, "pods": {pick.choice(each.pod_sets).name: pick.randint(0, 4)}})
        for each in pick.sample(elastic, min(len(elastic), how_many))
    ]


def _stopping(story):
    return [each.workload for _, each in sorted(story.state.holders.items()) if each.workload.state == "Evicting"]
