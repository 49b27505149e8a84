"""`tidegate manifests` and deploy/, on the real API server. With no kubelet, the containers' commands are run here."""

import base64
import socket
import subprocess
import urllib.request
from datetime import UTC, datetime

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.tidegate import Tidegate
from tests.support.waiting import eventually
from tidegate.adapters.kubernetes.install import deployments
from tidegate.adapters.kubernetes.install.installation import installation, kustomize_base
from tidegate.adapters.kubernetes.install.options import choose
from tidegate.adapters.kubernetes.webhook.certificates import renewed
from tools.kubernetes.installation import NAMESPACE
from tools.processes import free_port
from tools.redis_server import RedisServer
from tools.servers import binary

DEPLOY = ROOT / "deploy"
CREDENTIALS = f"/api/v1/namespaces/{NAMESPACE}/secrets/tidegate-credentials"


def by_name(objects):
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}


def loaded(text):
    return by_name(yaml.load_all(text, yaml.CSafeLoader))


def pod_of(objects, name, kind="Deployment"):
    return objects[kind, name]["spec"]["template"]["spec"]


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    with Tidegate("", tmp_path_factory.mktemp("manifests")) as runner:
        yield runner


@pytest.fixture(scope="module")
def printed(cli):
    return cli.run("manifests").stdout


@pytest.mark.server
def test_deploy_is_what_the_command_prints(printed):
    on_disk = {path.name: path.read_text() for path in (DEPLOY / "base").iterdir()}
    assert on_disk == kustomize_base(choose()), "run `make deploy`"
    built = subprocess.run([binary("kustomize"), "build", DEPLOY], capture_output=True, text=True, check=True)
    assert loaded(built.stdout) == loaded(printed)


def test_the_api_server_takes_it_all_as_restricted_pods(control_plane, adapter_kubeconfig, printed):
    """As a dry run over the installed objects, which is also an upgrade."""
    level = "pod-security.kubernetes.io/warn=restricted"
    control_plane.kubectl("label", "--overwrite", "namespace", NAMESPACE, level)
    result = control_plane.try_kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", stdin=printed)
    assert (result.returncode, result.stderr) == (0, "")
    assert len(result.stdout.splitlines()) == len(loaded(printed))


@pytest.mark.parametrize("sentinel", [False, True])
def test_no_pod_names_a_user_and_only_one_that_openshift_allows_to_names_a_group(sentinel):
    objects = by_name(installation(choose(image="ours", redis_sentinel=sentinel)))
    assert "runAsUser" not in str(objects)
    assert "runAsGroup" not in str(objects)
    binding = objects["RoleBinding", "tidegate-redis"]
    assert binding["roleRef"]["name"] == "system:openshift:scc:nonroot-v2"
    for kind, name in (key for key, obj in objects.items() if obj["apiVersion"] == "apps/v1"):
        pod = pod_of(objects, name, kind)
        assert pod["securityContext"]["runAsNonRoot"]
        assert {each["image"] for each in pod["containers"]} == {"ours"}, "whose user is a number other than 0"
        is_allowed = pod.get("serviceAccountName") == binding["subjects"][0]["name"]
        assert ("fsGroup" in pod["securityContext"]) == is_allowed == (kind == "StatefulSet")


@pytest.mark.parametrize("sentinel", [False, True])
def test_every_reference_is_to_something_installed(sentinel):
    objects = by_name(installation(choose(redis_sentinel=sentinel)))
    templates = [obj["spec"]["template"] for obj in objects.values() if obj["apiVersion"] == "apps/v1"]
    for (kind, name), obj in objects.items():
        if kind in ("Service", "PodDisruptionBudget"):
            selector = obj["spec"]["selector"].get("matchLabels", obj["spec"]["selector"])
            assert selector.pop("statefulset.kubernetes.io/pod-name", name) == name
            (pod,) = [each["spec"] for each in templates if each["metadata"]["labels"] == selector]
            for port in obj["spec"].get("ports", ()):
                assert port["targetPort"] in [each["name"] for one in pod["containers"] for each in one["ports"]]
    for hook in objects["MutatingWebhookConfiguration", "tidegate"]["webhooks"]:
        assert ("Service", hook["clientConfig"]["service"]["name"]) in objects
    assert [objects["Deployment", f"tidegate-{name}"]["spec"]["replicas"] for name in ("adapter", "admitter")] == [2, 2]


@pytest.mark.parametrize(
    "question",
    [
        "get secrets --namespace=default",
        f"create secrets --namespace={NAMESPACE}",
        "create pods --namespace=default",
        "create clusterqueues",
        "patch namespaces",
        "update mutatingwebhookconfigurations/another",
        "patch customresourcedefinitions/another.example.com",
    ],
)
def test_the_adapter_may_do_no_more_than_it_needs(control_plane, adapter_kubeconfig, question):
    user = f"--as=system:serviceaccount:{NAMESPACE}:tidegate"
    assert control_plane.try_kubectl("auth", "can-i", user, *question.split()).stdout.strip() == "no"


def test_passwords_are_made_once_and_redis_demands_one(control_plane, adapter_kubeconfig, cli, printed, tmp_path):
    def secret():
        return {
            key: base64.b64decode(value).decode()
            for key, value in control_plane.request("GET", CREDENTIALS)["data"].items()
        }

    objects = loaded(printed)
    assert "data" not in objects["Secret", "tidegate-credentials"]
    (filler,) = pod_of(objects, "tidegate-adapter")["initContainers"]
    cli.run(*filler["args"], env={"KUBECONFIG": str(adapter_kubeconfig)})
    made = secret()
    control_plane.kubectl("apply", "--server-side", "-f", "-", stdin=objects["Secret", "tidegate-credentials"])
    cli.run(*filler["args"], env={"KUBECONFIG": str(adapter_kubeconfig)})
    assert secret() == made
    assert made["url"] == f"redis://:{made['password']}@tidegate-redis.{NAMESPACE}.svc:6379/0"

    (server,) = pod_of(objects, "tidegate-redis", "StatefulSet")["containers"]
    assert "--bind" not in server["args"], "Redis's own default is every address, IPv4 and IPv6"
    here = {"$(REDISCLI_AUTH)": made["password"], "/data": str(tmp_path)}
    with RedisServer(tmp_path, *(here.get(word, word) for word in server["args"])) as redis:
        program, *probe = server["readinessProbe"]["exec"]["command"]
        command = [binary(program), "-p", str(redis.port), *probe]
        assert subprocess.run(command, env={}, capture_output=True).returncode != 0
        eventually(lambda: subprocess.run(command, env={"REDISCLI_AUTH": made["password"]}).returncode == 0)
        assert (tmp_path / "appendonlydir").is_dir()


def start_container(cli, objects, name, folder, secrets, env=None):
    """Runs a Deployment's container as the kubelet would, but with its files under `folder`.

    Only an empty host serves both IPv4 and IPv6. Here it becomes IPv6's loopback, so any other host fails the probes.
    """
    (container,) = pod_of(objects, name)["containers"]
    for file, text in objects["ConfigMap", "tidegate-config"]["data"].items():
        (folder / file).write_text(text)
    ports = {each["name"]: (each["containerPort"], free_port()) for each in container["ports"]}

    def here(text):
        text = text.replace(deployments.CONFIG_FOLDER, str(folder)).replace(deployments.REDIS_FOLDER, str(folder))
        for there, port in ports.values():
            text = text.replace(f'":{there}"', f'"[::1]:{port}"').replace(f'port":{there}', f'port":{port}')
            text = text.replace(f"--port={there}", f"--port={port}")
        assert "0.0.0.0" not in text
        return "--host=::1" if text == "--host=" else text.replace('"host":""', '"host":"::1"')

    def value(variable):
        reference = variable.get("valueFrom", {}).get("secretKeyRef")
        return here(secrets[reference["name"]][reference["key"]] if reference else variable["value"])

    environment = {variable["name"]: value(variable) for variable in container["env"]}
    process = cli.start(*map(here, container["args"]), env=environment | (env or {}))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def passes(probe):
        try:
            return opener.open(f"http://[::1]:{ports[probe['port']][1]}{probe['path']}", timeout=30).status == 200
        except OSError:
            return False

    for kind in ("startupProbe", "livenessProbe", "readinessProbe"):
        process.wait_until(lambda kind=kind: passes(container[kind]["httpGet"]), f"the {kind} of {name}")
    for port_name, (_, port) in ports.items():
        process.wait_until(lambda port=port: is_listening(port), f"the port {port_name} of {name}")


def is_listening(port):
    with socket.socket(socket.AF_INET6) as probe:
        return probe.connect_ex(("::1", port)) == 0


def test_the_containers_start_and_pass_their_probes_over_ipv6_on_ones_own_redis_with_tls(adapter_kubeconfig, tmp_path):
    keys, tls_port = renewed({}, "::1", datetime.now(UTC)), free_port()
    for name, pem in keys.items():
        (tmp_path / name).write_bytes(pem)
    tls = {"port": tls_port, "cert-file": tmp_path / "tls.crt", "key-file": tmp_path / "tls.key", "auth-clients": "no"}
    url = f"rediss://:hush@[::1]:{tls_port}/0?ssl_ca_certs={deployments.REDIS_FOLDER}/ca.crt"
    secrets = {"mine": {"url": url}, "tidegate-credentials": {"dashboard-token": "t" * 32}}
    objects = by_name(installation(choose(redis_secret="mine")))
    assert [name for _, name in objects if "redis" in name] == []

    options = [word for name, value in tls.items() for word in (f"--tls-{name}", str(value))]
    with (
        RedisServer(tmp_path, "--requirepass", "hush", "--bind", "127.0.0.1", "::1", *options),
        Tidegate("", tmp_path) as cli,
    ):
        for name in ("tidegate-admitter", "tidegate-admitter", "tidegate-dashboard"):
            start_container(cli, objects, name, tmp_path, secrets)
        start_container(cli, objects, "tidegate-adapter", tmp_path, secrets, {"KUBECONFIG": str(adapter_kubeconfig)})
        own = {"TIDEGATE_REDIS_URL": url.replace(deployments.REDIS_FOLDER, str(tmp_path))}
        eventually(lambda: "kube-system" in cli.run("get", "namespaces", env=own).stdout)
        assert "forbidden" not in cli.logs()


def test_the_manifests_follow_the_configuration(cli, printed):
    (cli.folder / "mine.yaml").write_text("manageJobsWithoutQueueName: true\nmetrics: {bindAddress: ':9000'}\ntls: {}")
    result = cli.run("manifests", "--config=mine.yaml", "--namespace=batch", "--image=example.com/tidegate:1")
    objects = loaded(result.stdout)
    assert result.stderr.startswith("warning: tls has no effect")
    assert NAMESPACE not in result.stdout
    assert objects["Service", "tidegate-metrics-service"]["spec"]["ports"][0]["port"] == 9000
    assert objects["MutatingWebhookConfiguration", "tidegate"]["webhooks"][0]["objectSelector"] == {}
    before, after = (each["Deployment", "tidegate-admitter"]["spec"]["template"] for each in (loaded(printed), objects))
    assert before["metadata"] != after["metadata"], "a new configuration restarts the pods"
    assert after["spec"]["containers"][0]["image"] == "example.com/tidegate:1"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("namespace: other", "bad.yaml: namespace: is other, but --namespace is batch"),
        ("health: {healthProbeBindAddress: '127.0.0.1:1'}", "bad.yaml: health.healthProbeBindAddress: must be"),
        ("metrics: {bindAddress: ':8081'}", "bad.yaml: metrics.bindAddress: needs a port of its own"),
    ],
)
def test_a_configuration_that_cannot_work_in_a_pod_is_refused(cli, config, message):
    (cli.folder / "bad.yaml").write_text(config)
    result = cli.run("manifests", "--config=bad.yaml", "--namespace=batch", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


def test_the_crds_alone(cli, printed):
    crds = {key: obj for key, obj in loaded(printed).items() if key[0] == "CustomResourceDefinition"}
    assert len(crds) == 9
    assert loaded(cli.run("manifests", "crds").stdout) == crds
