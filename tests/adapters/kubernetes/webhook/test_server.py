"""The webhook's HTTP side, without an API server."""

import asyncio

from aiohttp import web

from tidegate.adapters.kubernetes.webhook.endpoint import CONVERT_PATH
from tidegate.adapters.kubernetes.webhook.server import application


def test_a_caller_that_hangs_up_in_mid_request_is_no_error():
    async def hang_up():
        started, outcome = asyncio.Event(), asyncio.get_running_loop().create_future()

        @web.middleware
        async def observe(request, handler):
            started.set()
            [response] = await asyncio.gather(handler(request), return_exceptions=True)
            outcome.set_result(response)
            return response

        app = application({})
        app.middlewares.append(observe)
        runner = web.AppRunner(app)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            _, writer = await asyncio.open_connection(*runner.addresses[0])
            writer.write(f"POST {CONVERT_PATH} HTTP/1.1\r\nHost: here\r\nContent-Length: 9\r\n\r\n{{".encode())
            await started.wait()
            writer.close()
            return await outcome
        finally:
            await runner.cleanup()

    assert asyncio.run(hang_up()).status == 400
