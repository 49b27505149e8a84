"""The command line, on a cluster's nodes and its placed jobs."""

from tests.support.stack import run_cli, running_stack
from tidegate.adapters.kubernetes.kube.resources import NODES


def test_explain_get_nodes_and_history_tell_of_placed_jobs(tenant):
    def cli(*args):
        return run_cli(tenant.installed.redis.url, *args).stdout

    tenant.racks("a0 a1 a2 b0").gang("job", 2)
    _, second = tenant.wait_hosts("job", "a0 a1")
    tenant.gang("next", 2)
    tenant.wait_condition("next", "QuotaReserved", "False")
    job, waiting = map(tenant.workload_name, ("job", "next"))
    assert "2 cpu are free, but at most 1 in one rack; 2 are needed" in cli("explain", waiting, "-n", tenant.name)
    assert job in cli("get", "nodes", tenant.host("a1"))

    tenant.delete(NODES, tenant.host("a1"))
    tenant.set_pod(second, "Failed")
    tenant.wait_hosts("job", "a0 a2")
    history = cli("history", job, "-n", tenant.name)
    assert all(tenant.host(each) in history for each in ("a0", "a1", "a2"))


def test_what_kubectl_prints_of_nodes_can_be_applied_elsewhere(tenant, tmp_path):
    tenant.add_nodes("a0 a1")
    tenant.plane.kubectl("cordon", tenant.host("a1"))

    def printed():
        return tenant.plane.kubectl(
            "get", "nodes", "-l", f"tenant={tenant.name}", "-o", "yaml", "--show-managed-fields"
        )

    with running_stack(tmp_path) as stack:
        run_cli(stack.redis_url, "apply", "-f", "-", stdin=printed())
        rows = run_cli(stack.redis_url, "get", "nodes", "--no-headers").stdout.splitlines()
        assert [row.split()[1] for row in rows] == ["Ready", "Ready,SchedulingDisabled"]
        heartbeat = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}
        tenant.patch(NODES, tenant.host("a0"), {"status": {"conditions": [heartbeat]}}, "status")
        assert run_cli(stack.redis_url, "apply", "-f", "-", stdin=printed()).stdout.split()[1::2] == ["unchanged"] * 2
