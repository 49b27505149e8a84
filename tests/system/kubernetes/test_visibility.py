"""The visibility API and `kubectl tidegate`, through the real API server's aggregation."""

import contextlib
import http.client
import ipaddress
import json
import os
import ssl
import subprocess

import psutil
import pytest

from tests.support.kubernetes.tenant import QUEUE, Tenant
from tests.support.tidegate import PROGRAM
from tests.support.waiting import eventually, eventually_equal
from tidegate.adapters.kubernetes.install.installation import installation
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.kube.resources import JOBS, NAMESPACES
from tidegate.adapters.kubernetes.kube.visibility_api import GROUP, VERSIONS
from tools.kubernetes import sample_manifests as samples
from tools.kubernetes.control_plane import CERTIFICATE_USER, ApiError, write_self_signed_pair
from tools.kubernetes.visibility import API_SERVICES, visibility_api
from tools.processes import free_port
from tools.servers import binary

ROOT = f"/apis/{GROUP}/{VERSIONS[0]}"
AUTHENTICATION = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
HIS_QUEUE = "bobs-queue"


@pytest.fixture(scope="module")
def served(installed):
    with visibility_api(installed) as running:
        yield running


def bind(tenant, user):
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{tenant.name}/rolebindings"
    tenant.plane.request("POST", path, samples.role_binding(user, "kueue-batch-user-role", user))
    eventually(lambda: status(tenant.plane, f"{ROOT}/namespaces/{tenant.name}/histories/none", user)[0] == 404)


@pytest.fixture(scope="module")
def tenants(installed, served):
    """Alice and Bob share her ClusterQueue. His job has preempted hers, and both have more that wait."""
    hers, his = Tenant(installed), Tenant(installed)
    hers.queue(cpu=2, preemption={"withinClusterQueue": "LowerPriority"})
    his.create(samples.local_queue(HIS_QUEUE, his.name, hers.name))
    bind(hers, "alice")
    bind(his, "bob")
    hers.job("done")
    hers.finish("done")
    hers.wait_state("done", "Finished")
    hers.job("train", 2)
    hers.wait_running("train")
    urgent = hers.priority_label(9)
    his.job("bobs-urgent", 2, HIS_QUEUE, urgent)
    his.wait_running("bobs-urgent")
    his.job("bobs-next", 2, HIS_QUEUE, urgent)
    hers.job("later")
    eventually_equal(lambda: len(installed.plane.request("GET", pending_path(hers))["items"]), 3)
    yield hers, his
    his.clear()
    hers.clear()


def pending_path(tenant, local=None, root=ROOT):
    queue = f"namespaces/{tenant.name}/localqueues/{local}" if local else f"clusterqueues/{tenant.name}"
    return f"{root}/{queue}/pendingworkloads"


def status(plane, path, user="admin", method="GET"):
    try:
        return 200, plane.request(method, path, user=user)
    except ApiError as error:
        return error.status, str(error).partition(": ")[2]


@pytest.fixture(scope="module")
def kubectl(installed, tenants, tmp_path_factory):
    """Runs the plugin as Alice, who has a kubeconfig and nothing else. Her context names her namespace."""
    plane, home = installed.plane, tmp_path_factory.mktemp("home")
    config = json.loads(plane.kubeconfig_for("alice").read_text())
    (context,) = config["contexts"]
    config["contexts"].append({"name": "his", "context": context["context"] | {"namespace": tenants[1].name}})
    context["context"]["namespace"] = tenants[0].name
    (home / ".kube").mkdir()
    (home / ".kube" / "config").write_text(json.dumps(config))

    def run(*args, exits=0):
        env = {"HOME": str(home), "PATH": f"{PROGRAM.parent}{os.pathsep}{os.defpath}"}
        command = [binary("kubectl"), "tidegate", *map(str, args)]
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert result.returncode == exits, result.stderr
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize("version", VERSIONS)
def test_pending_workloads_are_listed_in_the_serving_order(control_plane, tenants, version):
    hers, his = tenants
    root = f"/apis/{GROUP}/{version}"
    summary = json.loads(control_plane.kubectl("get", "--raw", pending_path(hers, root=root)))
    job = his.get(JOBS, "bobs-next")["metadata"]
    first = summary["items"][0]
    assert summary | {"items": []} == {
        "kind": "PendingWorkloadsSummary",
        "apiVersion": f"{GROUP}/{version}",
        "metadata": {},
        "items": [],
    }
    assert first["metadata"].pop("creationTimestamp") >= job["creationTimestamp"]
    assert first == {
        "metadata": {
            "name": his.workload_name("bobs-next"),
            "namespace": his.name,
            "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "bobs-next", "uid": job["uid"]}],
        },
        "priority": 9,
        "localQueueName": HIS_QUEUE,
        "positionInClusterQueue": 0,
        "positionInLocalQueue": 0,
    }
    (last,) = control_plane.request("GET", f"{pending_path(hers, QUEUE, root)}?offset=1&limit=1", user="alice")["items"]
    positions = last["positionInClusterQueue"], last["positionInLocalQueue"]
    assert (last["metadata"]["name"], positions) == (hers.workload_name("later"), (2, 1))


def test_a_batch_user_reads_her_own_namespace_and_no_more(control_plane, tenants):
    hers, his = tenants
    for path in (pending_path(hers), pending_path(his, HIS_QUEUE), f"{ROOT}/namespaces/{his.name}/histories/bobs-next"):
        assert status(control_plane, path, "alice")[0] == 403
    code, body = status(control_plane, pending_path(hers, "missing"), "alice")
    assert (code, json.loads(body)["details"]) == (404, {"name": "missing", "group": GROUP, "kind": "localqueue"})
    assert status(control_plane, pending_path(hers), method="DELETE")[0] == 405


def test_no_answer_has_a_name_of_the_other_tenant(control_plane, tenants, cli):
    hers, his = tenants
    hers.job("lost", queue="bob")
    told = [status(control_plane, pending_path(hers, QUEUE), "alice")]
    eventually(lambda: status(control_plane, f"{ROOT}/namespaces/{hers.name}/explanations/lost")[0] == 200)
    for name in ("train", "later", "done", "lost", "next", "urgent"):
        for resource in ("explanations", "histories"):
            told.append(status(control_plane, f"{ROOT}/namespaces/{hers.name}/{resource}/{name}", "alice"))
    assert [code for code, _ in told] == [200] * 9 + [404] * 4
    hers.wait_condition("train", "Evicted", "True")
    own_objects = control_plane.kubectl("get", "jobs,workloads,localqueues,events", "-n", hers.name, "-o", "json")
    assert "reempted" in own_objects
    for name in (his.name, "bobs", his.get(JOBS, "bobs-urgent")["metadata"]["uid"]):
        assert name not in json.dumps(told)
        assert name not in own_objects
    assert f"{his.name}/job-bobs-urgent" in cli.run("explain", "train", "-n", hers.name).stdout


def test_the_plugin_explains_with_only_a_kubeconfig(kubectl, tenants, control_plane):
    hers, his = tenants
    text = kubectl("explain", "train")
    assert text.startswith(f"{hers.workload_name('train')} fits ClusterQueue {hers.name}, but not yet")
    assert "preempted by other workload #1" in text and "2nd of 3" in text
    assert json.loads(kubectl("explain", "job/later", "-o", "json"))["place"]["position"] == 3
    assert "Preempted" in kubectl("-n", hers.name, "history", "job", "train", "--context", "his")
    assert "ask for the role kueue-batch-user-role" in kubectl("explain", "bobs-next", "--context", "his", exits=1)
    as_bob = "--kubeconfig", control_plane.kubeconfig_for("bob"), "-n", his.name
    assert "was admitted" in kubectl("explain", "bobs-urgent", *as_bob)
    assert "did you mean job/train?" in kubectl("explain", "trian", exits=1)
    assert "--namespace: 'a/b'" in kubectl("explain", "train", "-n", "a/b", exits=1)
    assert "run `tidegate switch`" in kubectl("--context", "his", "switch", exits=1)
    assert "`get` needs Redis's address and password" in kubectl("get", "workloads", "-A", exits=1)


def test_the_plugin_knows_jobs_that_have_finished_or_were_deleted(kubectl, tenants, control_plane):
    hers, _ = tenants

    def lives(name):
        return status(control_plane, f"{ROOT}/namespaces/{hers.name}/histories/{name}")[1]["lives"]

    assert ": Succeeded." in kubectl("explain", "done")
    hers.job("dropped", queue="none")
    hers.wait_state("dropped", "Pending")
    hers.job("child", annotations={"tidegate/after": "dropped"})
    eventually(lambda: "see `kubectl tidegate explain job-dropped" in kubectl("explain", "child"))
    for name in ("done", "dropped"):
        hers.delete(JOBS, name)
    eventually(lambda: lives("done")[0]["deletedAt"] and lives("dropped")[0]["deletedAt"])
    assert "was deleted" in kubectl("explain", "dropped")
    (life,) = json.loads(kubectl("history", "done", "-o", "json"))["items"]
    assert (life["outcome"], len(life["attempts"]), life["isComplete"]) == ("Succeeded", 1, True)


def connection_to(port, pair=None, host="127.0.0.1"):
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if pair:
        tls.load_cert_chain(f"{pair}.crt", f"{pair}.key")
    return http.client.HTTPSConnection(host, port, context=tls, timeout=60)


def direct(port, path, pair=None, **headers):
    """The status of a request that does not pass through the API server, or None if the connection is ended."""
    with contextlib.closing(connection_to(port, pair)) as connection:
        return asked_on(connection, path, headers)


def asked_on(connection, path, headers):
    with contextlib.suppress(ssl.SSLError, ConnectionError):
        connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        response.read()
        return response.status
    return None


def test_only_the_front_proxy_may_say_who_is_asking(control_plane, served, tenants):
    hers, his = tenants
    own, others = pending_path(hers, QUEUE), pending_path(his, HIS_QUEUE)
    proxy, admin = control_plane.folder / "front-proxy", {"X_Remote_User": "x", "X_Remote_Group": "system:masters"}
    assert [direct(served.port, path, proxy, X_Remote_User="alice") for path in (own, others)] == [200, 403]
    assert direct(served.port, own, **admin) == 401
    assert direct(served.port, own, control_plane.folder / CERTIFICATE_USER, **admin) is None
    token = {"Authorization": f"Bearer {control_plane.tokens['alice']}"}
    assert [direct(served.port, path, **token, **admin) for path in (own, others)] == [200, 403]
    assert direct(served.port, own, Authorization="Bearer wrong") == 401
    assert direct(served.port, "/readyz") == 200


def test_a_user_with_many_groups_is_served(control_plane, tenants):
    groups = [f"--as-group=group-{number}" for number in range(300)]
    assert "items" in control_plane.kubectl("get", "--raw", pending_path(tenants[0], QUEUE), "--as=alice", *groups)


def test_the_front_proxys_authority_rotates(control_plane, served, tenants, tmp_path):
    """The API server keeps an authority that is added to its ConfigMap, as another API server's would be."""
    write_self_signed_pair(tmp_path, "front-proxy")
    write_self_signed_pair(tmp_path, "other-name")
    key, path = "requestheader-client-ca-file", pending_path(tenants[0], QUEUE)
    before = control_plane.request("GET", AUTHENTICATION)["data"][key]
    added = "".join((tmp_path / f"{name}.crt").read_text() for name in ("front-proxy", "other-name"))
    alice = {"X_Remote_User": "alice"}
    assert direct(served.port, path, tmp_path / "front-proxy", **alice) is None
    try:
        control_plane.request("PATCH", AUTHENTICATION, {"data": {key: before + added}})
        eventually_equal(lambda: direct(served.port, path, tmp_path / "front-proxy", **alice), 200)
        assert direct(served.port, path, tmp_path / "other-name", **alice) == 401
        assert status(control_plane, path, "alice")[0] == 200
        kept_open = connection_to(served.port, tmp_path / "front-proxy")
        assert asked_on(kept_open, path, alice) == 200
    finally:
        control_plane.request("PATCH", AUTHENTICATION, {"data": {key: before}})
    eventually_equal(lambda: direct(served.port, ROOT, tmp_path / "front-proxy", **alice), None)
    with contextlib.closing(kept_open):
        assert asked_on(kept_open, path, alice) is None
    assert status(control_plane, path, "alice")[0] == 200


def test_a_tenant_who_asks_too_often_is_refused_and_others_are_not(control_plane, served, tenants):
    proxy, path = control_plane.folder / "front-proxy", pending_path(tenants[0], QUEUE)
    with contextlib.closing(connection_to(served.port, proxy)) as busy:
        assert 429 in (asked_on(busy, path, {"X_Remote_User": "busy"}) for _ in range(2000))
    assert status(control_plane, path, "alice")[0] == 200


def test_the_api_is_in_the_clusters_openapi(control_plane, served):
    path = f"{ROOT}/clusterqueues/{{name}}/pendingworkloads"
    assert eventually(lambda: path in control_plane.request("GET", "/openapi/v2")["paths"])
    assert "lives" in eventually(lambda: control_plane.kubectl("explain", "histories", "-o", "plaintext-openapiv2"))


def test_the_installed_container_starts_and_passes_its_probes(control_plane, served, cli):
    """Its empty host becomes IPv6's loopback."""
    objects = {(each["kind"], each["metadata"]["name"]): each for each in installation(choose())}
    (container,) = objects["Deployment", "tidegate-visibility"]["spec"]["template"]["spec"]["containers"]
    (listed,), port = container["ports"], free_port()
    here = {"--host=": "--host=::1", f"--port={listed['containerPort']}": f"--port={port}"}
    assert here.keys() <= set(container["args"])
    env = {"KUBECONFIG": str(control_plane.folder / "tidegate-visibility.kubeconfig")}
    process = cli.start(*(here.get(each, each) for each in container["args"]), env=env)
    process.wait_until(lambda: "is ready" in process.log(), "the container")
    for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
        probe = container[kind]["httpGet"]
        assert (probe["port"], probe["scheme"]) == (listed["name"], "HTTPS")
        with contextlib.closing(connection_to(port, host="::1")) as connection:
            assert asked_on(connection, probe["path"], {}) == 200
    assert process.stop() == 0 and "Traceback" not in process.log()


def test_the_api_server_dials_only_loopback(control_plane, served):
    registered = control_plane.request("GET", API_SERVICES)["items"]
    services = [each["spec"]["service"] for each in registered if each["spec"].get("service")]
    assert len(services) == len(VERSIONS)
    for each in services:
        spec = control_plane.request("GET", f"/api/v1/namespaces/{each['namespace']}/services/{each['name']}")["spec"]
        assert (spec["type"], spec["externalName"]) == ("ExternalName", "localhost")
    peers = {each.raddr.ip for each in psutil.Process(control_plane.api_server.pid).net_connections() if each.raddr}
    assert peers and all(ipaddress.ip_address(each).is_loopback for each in peers)


def test_the_cluster_stays_healthy_even_without_redis(control_plane, installed, tenants):
    """Last, as it takes Redis away."""
    installed.redis.kill()
    eventually(lambda: "cannot read its log" in str(status(control_plane, pending_path(tenants[0]))))
    listed = eventually(lambda: control_plane.kubectl("api-resources", f"--api-group={GROUP}", "-o", "name"))
    assert {f"explanations.{GROUP}", f"histories.{GROUP}"} <= set(listed.split())
    assert "kueue.x-k8s.io/v1beta2" in control_plane.kubectl("get", "clusterqueue", tenants[0].name, "-o", "yaml")

    namespace = control_plane.request("POST", NAMESPACES.path(), {"metadata": {"generateName": "gone-"}})["metadata"]
    maps = f"/api/v1/namespaces/{namespace['name']}/configmaps"
    owner = control_plane.request("POST", maps, {"metadata": {"name": "owner"}})["metadata"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}
    control_plane.request("POST", maps, {"metadata": {"name": "owned", "ownerReferences": [reference]}})
    control_plane.request("DELETE", f"{maps}/owner")
    eventually_equal(lambda: status(control_plane, f"{maps}/owned")[0], 404)
    control_plane.request("DELETE", NAMESPACES.path(name=namespace["name"]))
    eventually_equal(lambda: status(control_plane, NAMESPACES.path(name=namespace["name"]))[0], 404)
