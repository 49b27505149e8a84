"""A seeded story of crowded cohort trees in which no two workloads are alike, under every policy of the scheduler."""

import random
from itertools import chain

from tests.support.story import MINUTE, SECOND, Story, flavor, local_queue, manifest, queue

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


def mixed_story(seed, settings=None, *, length=50, burst=(1, 1, 4), options=0.4, slow_victims=0.3):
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
    story = Story(flavor("spot"), *cohorts, *chain(*queues), *seconds, configuration=configuration)
    for number in range(length):
        batch = []
        for part in range(pick.choice(burst)):
            fields = _submission(pick, f"w{number}-{part}", names)
            batch += [("submit", {**fields, "name": f"w{number}-{part}-{n}"}) for n in range(pick.choice([1, 1, 1, 3]))]
        holders = sorted(story.state.holders)
        ending = pick.sample(holders, min(len(holders), pick.choice([0, 1, 1, 3])))
        story.send(*batch, *(("finish", {"name": key.partition("/")[2], "outcome": "Succeeded"}) for key in ending))
        while delays.random() >= slow_victims and (victims := _stopping(story)):
            story.send(*(("release", {"name": each.name, "attempt": each.attempt}) for each in victims))
        story.wait(pick.choice([1, 2 * SECOND, MINUTE]))
    return story


def _stopping(story):
    return [each.workload for _, each in sorted(story.state.holders.items()) if each.workload.state == "Evicting"]
