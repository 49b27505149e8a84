"""The `tidegate visibility` process. Every replica follows the log by itself, and writes nothing."""

import asyncio
import contextlib
import gc
import signal
import threading

from aiohttp import web

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.engine.store.store import Store
from tidegate.workers.following.follower import LogFollower
from tidegate.workers.visibility.listener import Listener
from tidegate.workers.visibility.routes import Routes

_MAX_HEADERS = 8192  # The API server sends one for each of a user's groups.
_SHUTDOWN_S = 1.0


def run_visibility(store: Store, host: str, port: int, kubeconfig: str | None, context: str | None) -> None:
    """Serves until SIGTERM or SIGINT."""
    gc.set_threshold(50_000)  # A full collection walks the whole backlog.
    asyncio.run(_serve(Api.from_kubeconfig(kubeconfig, context), LogFollower(store), host, port))


async def _serve(api: Api, follower: LogFollower, host: str, port: int) -> None:
    stop = threading.Event()
    async with api:
        listener = Listener(api, host, port)
        application = Routes(api, follower, listener).application()
        # Handlers are not cancelled, so a client that hangs up keeps its turn until its answer has been paid for.
        runner = web.AppRunner(application, access_log=None, max_headers=_MAX_HEADERS, shutdown_timeout=_SHUTDOWN_S)
        await runner.setup()
        threading.Thread(target=follower.run, args=(stop,), name="follower", daemon=True).start()
        listening = asyncio.create_task(listener.run(runner))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
        try:
            with contextlib.suppress(asyncio.CancelledError):
                await listening
        finally:
            stop.set()
            await runner.cleanup()
