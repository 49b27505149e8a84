"""Judges what the commands themselves wrote, with none of the product's code."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

# A killed command cannot record its end, so it keeps saying that it is there. Appends to one file have one order.
COMMAND = """
me="$TIDEGATE_WORKLOAD $TIDEGATE_ATTEMPT $TIDEGATE_RANK $TIDEGATE_MACHINE ,${CUDA_VISIBLE_DEVICES-unset}"
say() { echo "$me $1" >> "$RECORD"; }
say start; for tick in $(seq "$TICKS"); do sleep 0.2; say alive; done; say done
"""


class Asked(NamedTuple):
    nodes: int
    gpus: int


class Rank(NamedTuple):
    workload: str
    attempt: int
    rank: int
    machine: str
    gpus: frozenset[str]

    def __str__(self) -> str:
        return f"rank {self.rank} of attempt {self.attempt} of {self.workload}"


class MachineAudit:
    def __init__(self, asked: Mapping[str, Asked]) -> None:
        self._asked = asked
        self._done: Counter[tuple[str, int]] = Counter()
        self.counts: Counter[str] = Counter()
        self.violations: list[str] = []

    def read_record(self, text: str) -> None:
        """A rank ran, and had its GPUs, from its first line to its last."""
        lines = [
            (Rank(name, int(attempt), int(rank), machine, frozenset(filter(None, gpus.split(",")))), word)
            for name, attempt, rank, machine, gpus, word in map(str.split, text.splitlines())
        ]
        last = {rank: number for number, (rank, _) in enumerate(lines)}
        started: dict[tuple[str, int], list[Rank]] = {}
        running: set[Rank] = set()
        for number, (rank, word) in enumerate(lines):
            if word == "start":
                peers = started.setdefault((rank.workload, rank.attempt), [])
                self._check_start(rank, peers, running)
                peers.append(rank)
                running.add(rank)
                self.counts["starts"] += 1
            elif word == "done":
                self._done[rank.workload, rank.attempt] += 1
            if last[rank] == number:
                running.discard(rank)

    def _check_start(self, rank: Rank, peers: list[Rank], running: set[Rank]) -> None:
        if len(rank.gpus) != self._asked[rank.workload].gpus:
            self.violations.append(f"{rank} got the GPUs {sorted(rank.gpus)}")
        for peer in peers:
            if peer.rank == rank.rank:
                self.violations.append(f"{rank} started twice")
            elif peer.machine == rank.machine:
                self.violations.append(f"{rank} shares its machine with another rank")
        for other in running:
            if other.workload == rank.workload and other.attempt != rank.attempt:
                self.violations.append(f"two attempts of {rank.workload} ran at once")
            if other.machine == rank.machine and (shared := other.gpus & rank.gpus):
                self.violations.append(f"{rank} and {other} both had GPU {min(shared)} of {rank.machine}")

    def conclude(self, name: str, outcome: str, attempt: int) -> None:
        if outcome != "Succeeded":
            self.violations.append(f"{name} was acknowledged, and is {outcome}")
        elif self._done[name, attempt] != self._asked[name].nodes:
            self.violations.append(f"{name} has not really succeeded on all of its machines")
