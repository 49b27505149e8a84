"""A seeded story in which everything happens: every policy, every report, and several batches in one millisecond."""

import random

from tests.support.stories.story import MINUTE, Story, flavor, manifest, queue

NAMES = "a", "b", "c"
ACTIVE = {"conditions": [{"type": "Active", "status": "True"}]}
POLICIES = (
    {"tidegate/backfill-after": "2m"},  # first, because StrictFIFO does not take it
    {},
    {},
    {"tidegate/min-run-time": "3m"},
    {"tidegate/budget": "cpu=1", "tidegate/budget-period": "20m"},
)


def random_queue(chance, name, cohort, strategy):
    def quota():
        limits = chance.choice(({}, {}, {"borrowingLimit": 2}, {"lendingLimit": 1})) if cohort else {}
        return {"cpu": {"nominalQuota": chance.randint(1, 5), **limits}}

    checks = {"admissionChecksStrategy": {"admissionChecks": [{"name": "gate"}]}} if chance.random() < 0.15 else {}
    return queue(
        name,
        flavors={each: quota() for each in ("default", "spare")[: chance.randint(1, 2)]},
        annotations=chance.choice(POLICIES[strategy == "StrictFIFO" :]),
        cohortName=cohort,
        queueingStrategy=strategy,
        preemption={
            "withinClusterQueue": chance.choice(("Never", "LowerPriority", "LowerOrNewerEqualPriority")),
            "reclaimWithinCohort": chance.choice(("Never", "LowerPriority", "Any")),
        },
        **checks,
    )


def random_steps(seed, length=80):
    """Yields the same story after each batch."""
    chance = random.Random(seed)
    strategies = ("BestEffortFIFO", "BestEffortFIFO", "StrictFIFO")
    kinds = {name: (chance.choice(("lab", "lab", "")), chance.choice(strategies)) for name in NAMES}
    story = Story(
        flavor("spare"),
        manifest("AdmissionCheck", "gate", spec={"controllerName": "example.com/gate"}, status=ACTIVE),
        manifest("WorkloadPriorityClass", "high", value=5),
        *(each for name in NAMES for each in random_queue(chance, name, *kinds[name])),
        configuration={"fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]}} if seed % 3 == 0 else {},
    )
    for number in range(length):
        story.wait(chance.choice((1, 300, 5000, MINUTE)))
        batch = [_command(chance, story, f"w{number}-{part}", kinds) for part in range(chance.choice((1, 1, 3)))]
        story.send(*batch, may_fail=True)
        yield story


def _command(chance, story, name, kinds):
    live = [each for each in story.state.workloads.values() if not each.outcome]
    holders = [each for each in live if each.holds_quota]
    roll = chance.random()
    if roll < 0.4 or not live:
        return "submit", _submission(chance, story, name, live)
    if roll < 0.85 and holders:
        return _report(chance, chance.choice([each for each in holders if each.state == "Evicting"] or holders))
    target, queue_name = chance.choice(live), chance.choice(NAMES)
    return chance.choice(
        (
            ("cancel", {"name": target.name}),
            ("delete", {"kind": "Workload", "name": chance.choice(list(story.state.workloads.values())).name}),
            ("update", {"name": target.name, "priority": chance.randint(0, 9)}),
            ("update", {"name": target.name, "active": not target.active}),
            ("apply", random_queue(chance, queue_name, *kinds[queue_name])[0]),
            ("apply", manifest("WorkloadPriorityClass", "high", value=chance.randint(1, 9))),
            ("stop", {"kind": "LocalQueue", "name": queue_name, "policy": chance.choice(("None", "HoldAndDrain"))}),
        )
    )


def _submission(chance, story, name, live):
    finished = [each.name for each in story.state.workloads.values() if each.outcome]
    extra = chance.choice(
        (
            {},
            {"priority": chance.randint(0, 9)},
            {"priorityClass": "high"},
            {"maxExecutionSeconds": chance.randint(30, 600)},
            {"count": 3, "minCount": 1},
            {"count": 2, "executor": "kubernetes"},
            {"annotations": {"tidegate/retries": "2"}},
            {"annotations": {"tidegate/after": chance.choice(live).name}} if live else {},
            {"name": chance.choice(finished), "uid": name} if finished else {},
        )
    )
    return {"name": name, "queue": chance.choice(NAMES), "requests": {"cpu": chance.choice((1, 1, 2, 3, 5))}, **extra}


def _report(chance, workload):
    about = {"name": workload.name, "attempt": workload.attempt}
    if workload.state == "Evicting" and chance.random() < 0.9:
        return "release", about
    if workload.state == "Reserved":
        return "check", {**about, "check": "gate", "state": chance.choice(("Ready", "Ready", "Ready", "Retry"))}
    if workload.executor == "kubernetes" and chance.random() < 0.6:
        return chance.choice((("ready", about), ("reclaim", {**about, "pods": {"main": 1}})))
    return "finish", {**about, "outcome": chance.choice(("Succeeded", "Succeeded", "Failed"))}
