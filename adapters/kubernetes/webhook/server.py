"""The HTTP side of the webhook."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

import msgspec
from aiohttp import web

from tidegate.adapters.kubernetes.kube.admission_review import Reviewer, answer
from tidegate.adapters.kubernetes.kube.api import ApiError
from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.adapters.kubernetes.webhook.conversion import convert
from tidegate.adapters.kubernetes.webhook.endpoint import CONVERT_PATH
from tidegate.engine.model.basics.errors import InvalidError, decode

log = logging.getLogger(__name__)

_MAX_REVIEW_BYTES = 8 * 2**20  # two objects of the API server's largest size
_MAX_CONVERSION_BYTES = 128 * 2**20  # a whole list comes in one request


class _Conversion(msgspec.Struct):
    uid: str
    objects: list[Json]
    desired_version: str = msgspec.field(name="desiredAPIVersion")


class _ConversionReview(msgspec.Struct):
    request: _Conversion


def application(reviewers: Mapping[str, Reviewer]) -> web.Application:
    """`reviewers` are by path."""
    app = web.Application()
    app.router.add_post(CONVERT_PATH, partial(_respond, _convert, _MAX_CONVERSION_BYTES))
    for path, reviewer in reviewers.items():
        app.router.add_post(path, partial(_respond, partial(answer, reviewer=reviewer), _MAX_REVIEW_BYTES))
    return app


async def _respond(reply: Callable[[bytes], Awaitable[Json]], max_bytes: int, request: web.Request) -> web.Response:
    try:
        body = await request.clone(client_max_size=max_bytes).read()
    except ConnectionError:  # Routine when an API server restarts or gives up, so no error for the log.
        return web.Response(status=400, text="the review was cut off")
    try:
        return web.Response(body=msgspec.json.encode(await reply(body)), content_type="application/json")
    except InvalidError as error:
        return web.Response(status=400, text=f"not a review: {error}")
    except ApiError as error:
        log.warning("cannot answer %s: %s", request.path, error)
        return web.Response(status=503, text=str(error))


async def _convert(body: bytes) -> Json:
    request = decode(body, _ConversionReview).request
    converted = [convert(obj, request.desired_version) for obj in request.objects]
    response = {"uid": request.uid, "result": {"status": "Success"}, "convertedObjects": converted}
    return {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": response}
