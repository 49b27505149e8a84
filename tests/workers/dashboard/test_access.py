"""Where the dashboard agrees to listen, and whom it answers."""

import pytest

from tests.support.dashboard import Dashboard
from tests.support.stack import run_cli
from tidegate.engine.errors import TidegateError
from tidegate.workers.dashboard.access import Access
from tidegate.workers.dashboard.api import ENDPOINTS

TOKEN = "0123456789abcdef"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "dashboard.example", "localhost.example"])
def test_off_loopback_it_needs_a_token_or_to_be_told(host):
    with pytest.raises(TidegateError, match="--no-token"):
        Access().check(host)
    Access(token=TOKEN).check(host)
    Access(open_to_all=True).check(host)


@pytest.mark.parametrize("token", ["", "short", f"{TOKEN} {TOKEN}", f"{TOKEN}é"])
def test_an_unusable_token_is_refused_and_never_means_no_token(token):
    with pytest.raises(TidegateError, match="the token must be"):
        Access(token=token).check("127.0.0.1")


def test_a_token_and_no_token_contradict_each_other():
    with pytest.raises(TidegateError, match="contradicts"):
        Access(token=TOKEN, open_to_all=True).check("127.0.0.1")


def test_an_empty_host_is_taken_for_every_address(redis_server):
    assert "anyone who can reach this machine" in run_cli(redis_server.url, "dashboard", "--host=", code=1).output


def test_a_port_in_use_is_a_plain_error(redis_server):
    result = run_cli(redis_server.url, "dashboard", "--port", redis_server.port, code=1)
    assert f"cannot listen on 127.0.0.1 port {redis_server.port}" in result.output


def test_without_a_token_it_only_reads_and_only_for_names_that_it_knows(tidegate, redis_server):
    dashboard = Dashboard(tidegate, "--allow-host", "Queues.Example")
    assert dashboard.url.startswith("http://127.0.0.1:")
    for host in ("localhost:9", "[::1]:9", "127.0.0.1", "queues.example"):
        assert dashboard.request("api/summary", Host=host)[0] == 200
    for host in ("other.example", "localhost.other.example:9", "127.0.0.1.other.example", "[", ""):
        assert [dashboard.request(path, Host=host)[0] for path in ("", "api/summary")] in ([421, 421], [400, 400])
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        assert dashboard.request("api/workloads", method)[0] == 405
    for path in ("", "static/app.js", "api/summary", "api/none", "static/../server.py"):
        headers = dashboard.request(path)[1]
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in headers
    assert dashboard.request("static/../server.py")[0] == 404
    assert dashboard.process.stop() == 0
    assert redis_server.client.dbsize() == 0


def test_with_a_token_nothing_but_the_empty_page_is_served_without_it(tidegate, tmp_path):
    (tmp_path / "token.txt").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    dashboard = Dashboard(tidegate, "--token-file", "token.txt")
    for name in ("status", *ENDPOINTS):
        assert dashboard.request(f"api/{name}")[0] == 401
    for wrong in ("Bearer ", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
        assert dashboard.request("api/summary", Authorization=wrong)[0] == 401
    assert dashboard.request("api/summary", Authorization=f"Bearer {TOKEN}", Host="any.example")[0] == 200
    assert [dashboard.request(path)[0] for path in ("", "healthz")] == [200, 200]
    assert TOKEN not in dashboard.process.log()
