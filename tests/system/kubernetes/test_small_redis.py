"""One tenant's huge Jobs on a 64 MB Redis, under default settings."""

from tests.support.kubernetes.tenant import Tenant
from tests.support.waiting import eventually
from tools.kubernetes.local_tidegate import LocalTidegate

NOTE = {"provreq.kueue.x-k8s.io/note": "x" * 250_000}  # Such annotations are copied to the workload.


def test_one_namespace_cannot_use_up_redis(control_plane, tmp_path):
    with LocalTidegate(control_plane, tmp_path, redis_options=("--maxmemory", "64mb")) as installed:
        greedy, modest = Tenant(installed), Tenant(installed).queue()
        try:
            for number in range(110):
                greedy.job(f"big-{number}", queue="nowhere", annotations=NOTE)
            assert "would pass its limit of 6710886" in eventually(lambda: greedy.events("big-109").get("Rejected"))
            modest.job("first")
            modest.wait_running("first")

            assert installed.adapter.stop() == 0  # The next one sends all that were refused at once.
            installed.adapter.start()
            installed.wait_until_attached()
            modest.job("second")
            modest.wait_counts(pending=1, admitted=1)
            assert "maxmemory" not in installed.adapter.log()
        finally:
            greedy.clear()
            modest.clear()
