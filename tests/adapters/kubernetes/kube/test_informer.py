"""The list-then-watch loop: on the real API server, and on a scripted one for the faults it will not show on demand."""

import asyncio
import contextlib
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.informer import Informer
from tidegate.adapters.kubernetes.kube.resources import Resource
from tidegate.adapters.kubernetes.kube.sign_in.credentials import Credentials

CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")


def config_map(name, version, uid="1"):
    return {"metadata": {"namespace": "a", "name": name, "uid": name + uid, "resourceVersion": str(version)}}


def listing(version, *items, more=""):
    return web.json_response({"metadata": {"resourceVersion": str(version), "continue": more}, "items": items})


def events(*pairs):
    return web.Response(text="".join(json.dumps({"type": kind, "object": obj}) + "\n" for kind, obj in pairs))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@contextlib.asynccontextmanager
async def watching(api, **options):
    informer, changes = Informer(api, CONFIG_MAPS, **options), []
    informer.handlers.append(lambda *pair: changes.append(tuple(obj and obj["metadata"]["uid"] for obj in pair)))
    task = asyncio.create_task(informer.run())
    yield informer, changes
    task.cancel()


def play(*answers, tokens=("first",)):
    """Gives `answers` in turn (None is silence) and returns the informer, the changes seen and the requests made."""
    requests, remaining_tokens = [], list(tokens)

    async def answer(request):
        requests.append(request)
        if len(requests) > len(answers) or answers[len(requests) - 1] is None:
            await asyncio.Event().wait()
        return answers[len(requests) - 1]

    async def main():
        app = web.Application()
        app.router.add_get(CONFIG_MAPS.path(), answer)
        async with TestServer(app, host="127.0.0.1") as server:

            async def load():
                return Credentials(f"http://127.0.0.1:{server.port}", remaining_tokens.pop(0))

            watch_s = 1 if any(answer is None for answer in answers) else 60
            async with Api(load) as api, watching(api, watch_s=watch_s) as (informer, changes):
                await until(lambda: len(requests) > len(answers))
                return informer, changes, requests

    return asyncio.run(main())


def test_a_relist_after_410_finds_what_was_deleted_or_replaced_in_the_gap():
    informer, changes, _ = play(
        listing(5, config_map("kept", 1), config_map("gone", 2), more="page-2"),
        listing(5, config_map("again", 3)),
        events(("ERROR", {"code": 410, "message": "too old"})),
        listing(9, config_map("kept", 1), config_map("again", 8, uid="2")),
    )
    assert set(informer.keys()) == {"a/kept", "a/again"}
    assert changes[3:] == [("again1", None), (None, "again2"), ("gone1", None)]


@pytest.mark.parametrize("fault", [429, 500, 503, None])
def test_the_watch_resumes_from_its_bookmark_after_a_fault(fault):
    _, changes, requests = play(
        listing(5),
        events(("BOOKMARK", {"metadata": {"resourceVersion": "7"}})),
        fault and web.Response(status=fault, headers={"Retry-After": "0"}),
        events(("ADDED", config_map("late", 8))),
    )
    assert requests[3].query["resourceVersion"] == "7"
    assert changes == [(None, "late1")]


def test_a_rotated_token_is_read_again():
    refusals = [web.Response(status=429, headers={"Retry-After": "2"}), web.Response(status=401)]
    _, _, requests = play(*refusals, listing(5), tokens=["first", "second"])
    assert [request.headers["Authorization"] for request in requests[:3]] == ["first", "first", "second"]


def test_our_own_write_is_seen_at_once_but_never_revives_a_deleted_object():
    informer, _, _ = play(listing(5, config_map("a", 1)), events(("DELETED", config_map("a", 7))))
    informer.observe(config_map("a", 6))
    informer.observe(config_map("b", 8))
    assert set(informer.keys()) == {"a/b"}


def test_it_follows_the_real_api_server(control_plane):
    async def main():
        async with (
            Api.from_kubeconfig(str(control_plane.kubeconfig)) as api,
            watching(api, namespace="default", label_selector="followed") as (informer, _),
        ):
            await informer.synced.wait()
            metadata = {"namespace": "default", "name": "followed", "labels": {"followed": "yes"}}
            created = await api.create(CONFIG_MAPS, {"metadata": metadata})
            await api.patch(CONFIG_MAPS, created, {"data": {"key": "value"}})
            await until(lambda: (informer.get("default/followed") or {}).get("data") == {"key": "value"})
            await api.delete(CONFIG_MAPS, created)
            await until(lambda: not informer.keys())
            assert await api.get(CONFIG_MAPS, "default", "followed") is None

    asyncio.run(main())
