"""Three witnesses, none of which uses the product's code: the log, the commands' own record, and the cluster's Jobs."""

import contextlib
import json
import ssl
import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from http.client import HTTPSConnection
from typing import Any

import redis

from tools.chaos.load import BORROWING_LIMIT_CPU, NOMINAL_CPU, OUTAGES, QUEUES_PER_COHORT
from tools.kubernetes.control_plane import ControlPlane

Json = dict[str, Any]


class Audit:
    def __init__(self, namespace: str, requests: Mapping[str, tuple[str, int]]) -> None:
        self._namespace, self._requests = namespace, requests
        self._names: dict[str, str] = {}
        self._holding: set[str] = set()
        self._admitted: set[tuple[str, int]] = set()
        self._started: set[tuple[str, int]] = set()
        self._unsuspended: set[str] = set()
        self._running_jobs: set[str] = set()
        self._succeeded: set[str] = set()
        self.last_event = "0-0"
        self.outcomes: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.peaks: Counter[str] = Counter()
        self.violations: list[str] = []

    def _require(self, condition: object, message: str) -> None:
        if not condition:
            self.violations.append(message)

    def _check_quota(self, witness: str, names: Iterable[str], when: str) -> None:
        by_queue, by_cohort, listed = Counter[str](), Counter[str](), sorted(names)
        for queue, cpu in (self._requests[name] for name in listed):
            by_queue[queue] += cpu
            by_cohort[queue.partition("-")[0]] += cpu
        most = max(by_cohort.values(), default=0)
        self.peaks[witness] = max(self.peaks[witness], most)
        fits = max(by_queue.values(), default=0) <= NOMINAL_CPU + BORROWING_LIMIT_CPU
        self._require(fits and most <= NOMINAL_CPU * QUEUES_PER_COHORT, f"{witness}: over quota at {when}: {listed}")

    def _start(self, name: str, attempt: int) -> None:
        self._require((name, attempt) not in self._started, f"attempt {attempt} of {name} started twice")
        self._started.add((name, attempt))

    def finished(self, cohort: str) -> int:
        return sum(name.startswith(cohort) for name in list(self.outcomes))

    def unfinished(self) -> set[str]:
        return set(self._names.copy().values()) - set(self.outcomes)

    def follow_log(self, client: redis.Redis, stop: threading.Event) -> None:
        while not stop.is_set():
            with contextlib.suppress(redis.RedisError):
                for _, entries in client.xread({"{tidegate}:admissions": self.last_event}, block=300):
                    for entry_id, fields in entries:
                        key = fields.get(b"workload", b"").decode()
                        self.see_event(entry_id.decode(), fields[b"type"].decode(), key, json.loads(fields[b"data"]))

    def see_event(self, event_id: str, kind: str, key: str, data: Json) -> None:
        number, previous = (int(each.partition("-")[2]) for each in (event_id, self.last_event))
        self._require(number == previous + 1, f"the log goes from {self.last_event} to {event_id}")
        self.last_event = event_id
        self.counts[kind] += 1
        if not key.startswith(f"{self._namespace}/"):
            return
        if kind == "Submitted":
            self._require(key not in self._names, f"{key} was submitted twice")
            self._names[key] = data.get("owner", data)["name"]
        name = self._names[key]
        if kind in ("Admitted", "Adopted"):
            is_new = name not in self._holding and (name, data["attempt"]) not in self._admitted
            self._require(is_new and name not in self.outcomes, f"{name} was admitted twice at {event_id}")
            self._admitted.add((name, data["attempt"]))
            self._holding.add(name)
            self._check_quota("the log", self._holding, event_id)
        elif kind in ("Released", "Retried", "Finished", "Removed"):
            self._holding.discard(name)
        if kind == "Finished":
            self.outcomes[name] = data["outcome"]

    def watch_jobs(self, plane: ControlPlane, stop: threading.Event) -> None:
        """A watch gives every version in order. Only after the API server restarts can some be missed."""
        path, version = f"/apis/batch/v1/namespaces/{self._namespace}/jobs", ""
        tls = ssl.create_default_context(cafile=plane.certificate)
        while not stop.wait(0.05):
            connection = HTTPSConnection("127.0.0.1", plane.port, timeout=30, context=tls)
            with contextlib.suppress(*OUTAGES, json.JSONDecodeError), contextlib.closing(connection):
                if not version:
                    listed = plane.request("GET", path)
                    version = listed["metadata"]["resourceVersion"]
                    self.see_jobs(listed["items"], version)
                query = f"watch=true&timeoutSeconds=2&resourceVersion={version}"
                connection.request(
                    "GET", f"{path}?{query}", headers={"Authorization": f"Bearer {plane.tokens['admin']}"}
                )
                for change in map(json.loads, connection.getresponse()):
                    if change.get("type") not in ("ADDED", "MODIFIED"):
                        version = ""
                        break
                    version = change["object"]["metadata"]["resourceVersion"]
                    self.see_jobs([change["object"]], version)

    def see_jobs(self, jobs: Iterable[Json], version: str) -> None:
        for job in jobs:
            name, status, is_suspended = job["metadata"]["name"], job["status"], job["spec"]["suspend"]
            if not is_suspended and name not in self._unsuspended:
                note = json.loads(job["metadata"].get("annotations", {}).get("tidegate/admission", "{}"))
                self._start(name, note.get("admission", {}).get("attempt", 0))
                self.counts["Job starts"] += 1
            conditions = {each["type"] for each in status.get("conditions", ())}
            if "Complete" in conditions:
                self._succeeded.add(name)
            (self._unsuspended.discard if is_suspended else self._unsuspended.add)(name)
            if "SuccessCriteriaMet" in conditions:  # It makes no more pods, and `Complete` takes another write.
                is_running = status.get("active") or status.get("terminating")
            else:
                is_running = not is_suspended or status.get("active")
            (self._running_jobs.add if is_running else self._running_jobs.discard)(name)
        self._check_quota("the Jobs", self._running_jobs, f"resourceVersion {version}")

    def read_record(self, text: str) -> None:
        """An attempt ran from its first line to its last."""
        lines = [(name, int(attempt), word) for name, attempt, word in map(str.split, text.splitlines())]
        last = {line[:2]: number for number, line in enumerate(lines)}
        running: set[tuple[str, int]] = set()
        for number, (name, attempt, word) in enumerate(lines):
            if word == "start":
                self._require(all(other != name for other, _ in running), f"two attempts of {name} ran at once")
                self._start(name, attempt)
                self.counts["command starts"] += 1
                running.add((name, attempt))
                self._check_quota("the commands", (each for each, _ in running), f"line {number + 1} of their record")
            elif word == "done":
                self._succeeded.add(name)
            if last[name, attempt] == number:
                running.discard((name, attempt))

    def has_seen_jobs_end(self) -> bool:
        return all(name in self._succeeded for name in list(self.outcomes) if name.startswith("jobs"))

    def conclude(self, acknowledged: Iterable[str]) -> None:
        for name in sorted(acknowledged):
            outcome = self.outcomes.get(name, "unfinished" if name in self._names.values() else "lost")
            self._require(outcome == "Succeeded", f"{name} was acknowledged, and is {outcome}")
            self._require(outcome != "Succeeded" or name in self._succeeded, f"{name} has not really succeeded")
        for name, attempt in sorted(self._started - self._admitted):
            self.violations.append(f"attempt {attempt} of {name} started, but the log never admitted it")
