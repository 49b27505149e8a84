"""How much is free in a node set, and in what pieces at each level. Only nodes that take pods count."""

from tidegate.engine.answers.base import Answer
from tidegate.engine.answers.node_use import by_importance
from tidegate.engine.state.nodes.domains import NodeSet, Resources

MOST_RESOURCES = 8


class LevelUse(Answer):
    name: str
    domains: int
    most_free: Resources
    """In one domain: the largest gang that could require this level and start now."""
    stranded: Resources
    """What is free in the domains where some of that resource is taken, so that nobody can have them whole."""


class TopologyUse(Answer):
    name: str
    """A flavor's, or `pool:` and a pool's."""
    nodes: int
    capacity: Resources
    """Less what unplaced pods use."""
    free: Resources
    levels: list[LevelUse]


def topology_use(node_set: NodeSet) -> TopologyUse:
    """It reads the sums that placement keeps, once for each domain and resource."""
    free, capacity = node_set.space("vacant").free, node_set.space("empty").free
    resources = by_importance(capacity.get(node_set.root, {}).keys() - {"pods"})[:MOST_RESOURCES]
    domains, levels = [node_set.root], []
    nothing: Resources = {}
    for name in node_set.levels:
        domains = [child for domain in domains for child in domain.children.values()]
        both = [(free.get(domain, nothing), capacity.get(domain, nothing)) for domain in domains]
        level = LevelUse(name, len(domains), {}, {})
        for resource in resources:
            pieces = [(left[resource], whole[resource]) for left, whole in both if resource in left]
            level.most_free[resource] = max(pieces, default=(0, 0))[0]
            level.stranded[resource] = sum([left for left, whole in pieces if left < whole])
        levels.append(level)
    totals = (
        {each: space.get(node_set.root, nothing).get(each, 0) for each in resources} for space in (capacity, free)
    )
    return TopologyUse(node_set.name, node_set.node_count, next(totals), next(totals), levels)
