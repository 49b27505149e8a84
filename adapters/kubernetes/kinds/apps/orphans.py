"""The Pods of a StatefulSet or LeaderWorkerSet, which may outlive it."""

import re

from tidegate.adapters.kubernetes.kinds.pods.finder import PodFinder
from tidegate.adapters.kubernetes.kinds.pods.pod import Pod
from tidegate.adapters.kubernetes.kinds.review import ReviewContext
from tidegate.adapters.kubernetes.kube.resources import PODS, STATEFUL_SETS, Json


def pods_named_after(context: ReviewContext, obj: Json) -> list[Pod]:
    """Those in the groups of this object, and of earlier ones of its kind and name."""
    finder, metadata = context.scope.finder_for(PODS.api_version, PODS.kind), obj["metadata"]
    assert isinstance(finder, PodFinder)
    prefix = re.escape(f"{metadata['namespace']}/{obj['kind'].lower()}-{metadata.get('name')}")
    index = "" if obj["kind"] == STATEFUL_SETS.kind else "-[0-9]+"
    keys = filter(re.compile(f"{prefix}{index}-[0-9a-f]{{5}}").fullmatch, finder.group_keys())
    return [pod for key in keys for pod in finder.members(key)]
