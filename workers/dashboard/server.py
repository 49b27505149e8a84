"""The HTTP server: the page's files, its JSON, and the checks in front of both. It has no route that writes."""

import asyncio
import gc
import mimetypes
import signal
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from aiohttp import web

from tidegate.engine.errors import TidegateError
from tidegate.engine.store.store import Store
from tidegate.workers.dashboard.access import HEADERS, Access
from tidegate.workers.dashboard.api import ENDPOINTS
from tidegate.workers.dashboard.follower import Follower
from tidegate.workers.dashboard.paging import NoSuchPageError

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_SHUTDOWN_S = 1.0

_STATIC = Path(__file__).parent / "static"


def run_dashboard(store: Store, host: str, port: int, access: Access, announce: Callable[[str], None]) -> None:
    """Serves until SIGTERM or SIGINT. `announce` is given the URL once it answers."""
    access.check(host)
    # A full collection walks the whole backlog. At the default threshold, every other explanation sets one off.
    gc.set_threshold(50_000)
    asyncio.run(_serve(Follower(store, access.output_policy), host, port, access, announce))


async def _serve(follower: Follower, host: str, port: int, access: Access, announce: Callable[[str], None]) -> None:
    ended, stop = asyncio.Event(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, ended.set)
    application = make_application(follower, access)
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=_SHUTDOWN_S)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise TidegateError(f"cannot listen on {host} port {port}: {error}") from None
        threading.Thread(target=follower.run, args=(stop,), name="follower", daemon=True).start()
        announce(_url(*runner.addresses[0][:2]))
        await ended.wait()
    finally:
        stop.set()
        await runner.cleanup()


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def make_application(follower: Follower, access: Access) -> web.Application:
    @web.middleware
    async def check_host(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path != "/healthz" and not access.serves(request.headers.get("Host", "")):
            return web.Response(status=421, text="To reach the dashboard by this name, start it with --allow-host.\n")
        return await handler(request)

    async def answer(request: web.Request) -> web.Response:
        if not access.admits(request.headers.get("Authorization", "")):
            response = _json({"message": "This dashboard needs its token."}, 401)
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        name = request.match_info["name"]
        try:
            if name == "status":
                return _json(follower.status())
            if name not in ENDPOINTS:
                raise NoSuchPageError("There is no such endpoint.")
            return _json(await asyncio.to_thread(ENDPOINTS[name], follower, request.query))
        except TidegateError as error:
            return _json({"message": str(error)}, 404 if isinstance(error, NoSuchPageError) else 400)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    application = web.Application(middlewares=[check_host])
    application.on_response_prepare.append(add_headers)
    application.router.add_get("/api/{name}", answer)
    application.router.add_get("/healthz", _constant(b"ok\n", "text/plain"))
    types = mimetypes.MimeTypes()  # Python's own table: a machine's may call a module plain text
    for file in _STATIC.rglob("*.*"):
        path = "/" if file.name == "index.html" else f"/static/{file.relative_to(_STATIC).as_posix()}"
        application.router.add_get(path, _constant(file.read_bytes(), types.guess_type(file.name)[0]))
    return application


def _constant(body: bytes, content_type: str | None) -> Handler:
    async def handler(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return handler


def _json(data: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(data), status=status, content_type="application/json")
