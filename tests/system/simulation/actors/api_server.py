"""A small Kubernetes API in memory: lists, watches that lag, versions, generations and patches. It has no webhook."""

import asyncio
from collections import defaultdict

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.patches import copy_of


class ApiServer:
    """Everything is in one namespace, so a collection is named by its plural."""

    def __init__(self):
        self.objects = defaultdict(dict)
        self.changes = defaultdict(list)
        self.watchers = defaultdict(list)
        self.on_change = lambda plural, old, new: None
        self._version = 1

    def store(self, plural, name, new):
        """None deletes."""
        old = self.objects[plural].pop(name, None)
        self._version += 1
        last = copy_of(new or old)
        metadata = last["metadata"]
        metadata["resourceVersion"] = str(self._version)
        metadata.setdefault("uid", f"uid-{self._version}")
        metadata.setdefault("creationTimestamp", "2100-01-01T00:00:00Z")
        metadata["generation"] = old["metadata"]["generation"] + (old.get("spec") != last.get("spec")) if old else 1
        if new:
            self.objects[plural][name] = last
        self.changes[plural].append((self._version, "MODIFIED" if new else "DELETED", last))
        for watcher in self.watchers.pop(plural, ()):
            if not watcher.done():
                watcher.set_result(None)
        self.on_change(plural, old, new and last)
        return last

    def answer(self, method, path, body):
        """A refusal is returned, not raised: its client may have stopped listening."""
        plural, name, subresource = split(path)
        if method == "GET" and not name:
            return {"items": list(self.objects[plural].values()), "metadata": {"resourceVersion": str(self._version)}}
        if method == "POST":
            name = body["metadata"]["name"]
            return ApiError(409, "exists") if name in self.objects[plural] else self.store(plural, name, body)
        old = self.objects[plural].get(name)
        if old is None:
            return ApiError(404, "not found")
        if method == "GET":
            return old
        if method == "DELETE":
            is_meant = body["preconditions"]["uid"] == old["metadata"]["uid"]
            return self.store(plural, name, None) if is_meant else ApiError(409, "another uid")
        new = body if method == "PUT" else _patched(old, body) if isinstance(body, list) else _merged(old, body)
        if new is None:
            return ApiError(422, "a test of the patch failed")
        if new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"]:
            return ApiError(409, "conflict")
        spec_from, status_from = (old, new) if subresource else (new, old)
        return self.store(plural, name, {**spec_from, "status": status_from.get("status", {})})


def split(path):
    parts = path.split("/")[3 if path.startswith("/api/") else 4 :]
    return (*(parts[2:] if parts[0] == "namespaces" and len(parts) > 2 else parts), "", "")[:3]


def changes_a_job(method, path):
    return method in ("PATCH", "PUT") and "/jobs/" in path


def _patched(obj, operations):
    obj = copy_of(obj)
    for operation in operations:
        *steps, name = (step.replace("~1", "/").replace("~0", "~") for step in operation["path"].split("/")[1:])
        parent = obj
        for step in steps:
            if (parent := parent[int(step)] if isinstance(parent, list) else parent.get(step)) is None:
                return None
        if operation["op"] == "add":
            parent[name] = operation["value"]
        elif operation["op"] == "remove" and name in parent:
            del parent[name]
        elif operation["op"] == "remove" or parent.get(name) != operation["value"]:
            return None
    return obj


def _merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    merged = {**(old or {}), **{name: _merged((old or {}).get(name), value) for name, value in patch.items()}}
    return {name: value for name, value in merged.items() if value is not None}


class ApiClient(Api):
    def __init__(self, server, scheduler):
        self._server, self._scheduler = server, scheduler

    async def request(self, method, path, body=None, params=None, content_type="", accept=""):
        body = copy_of({"body": body})["body"]

        def ask():
            return self._server.answer(method, path, body)

        if method == "GET" and not split(path)[1] and "jobs" not in path:
            reply = ask()  # Faults in a dozen empty lists would only delay each start.
        else:
            lost, weight = ApiError(0, "no answer"), 10 if changes_a_job(method, path) else 1
            reply = await asyncio.to_thread(self._scheduler.exchange, ask, lost, f"{method} {path}", weight)
        if isinstance(reply, ApiError):
            raise reply
        return copy_of(reply)

    async def watch(self, path, params, silence_s, accept=""):
        plural, random = split(path)[0], self._scheduler.random
        changes = self._server.changes[plural]
        position = sum(version <= int(params["resourceVersion"]) for version, _, _ in changes)
        while True:
            if position == len(changes):
                self._server.watchers[plural].append(changed := asyncio.get_running_loop().create_future())
                await changed
            if self._scheduler.fault_rates and random.random() < 0.1:
                await asyncio.sleep(random.random())
            _, kind, obj = changes[position]
            position += 1
            yield {"type": kind, "object": copy_of(obj)}
