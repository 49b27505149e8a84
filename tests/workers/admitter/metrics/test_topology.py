"""The series about room on nodes."""

from tests.support.scrapes import scrape_state
from tests.support.stories.racks import (
    BLOCK,
    GPU,
    HOST,
    RACK,
    gang,
    gpu_flavor,
    gpu_queue,
    host,
    node,
    one_host_of_each_rack,
    racks,
)
from tests.support.stories.story import Story


def test_free_capacity_and_the_largest_gang_follow_the_work():
    story = Story(*gpu_flavor(), *gpu_queue(), *racks(), host(0, 2, unschedulable=True))

    def by_level(name):
        return scrape_state(story.state).by(f"tidegate_topology_{name}", "level", flavor="gpu", resource=GPU)

    assert by_level("largest_gang") == {BLOCK: 24, RACK: 8, HOST: 4}
    story.send(*one_host_of_each_rack(), gang("one", gpus=1, on="r2-h1"))
    assert by_level("largest_gang") == {BLOCK: 11, RACK: 4, HOST: 4}
    assert by_level("stranded") == {BLOCK: 11, RACK: 11, HOST: 3}
    scrape = scrape_state(story.state)
    assert scrape.by("tidegate_topology_free", "resource") == {GPU: 11, "cpu": 192, "memory": 6 * 256 * 2**30}
    assert (scrape.value("tidegate_topology_capacity", resource=GPU), scrape.value("tidegate_topology_nodes")) == (
        24,
        6,
    )

    story.send(gang("too-large", pods=5, gpus=1), gang("as-large", pods=4, gpus=1))
    assert (story["too-large"].state, story["as-large"].state) == ("Pending", "Admitted")


def test_the_series_are_bounded():
    odd = host(0, 0)
    odd["status"]["allocatable"] |= {f"example.com/device-{number}": "1" for number in range(50)}
    pools = [node(f"ws{number}", {"tidegate/pool": f"p{number}"}) for number in range(120)]
    scrape = scrape_state(Story(*gpu_flavor(), odd, host(0, 1), *pools).state)
    assert len(scrape.find("tidegate_topology_nodes")) == 100
    resources = scrape.by("tidegate_topology_free", "resource", flavor="gpu")
    assert (len(resources), list(resources)[:3]) == (8, [GPU, "cpu", "memory"])
