"""Each kubeconfig is given to the real kubectl and to our client, and the API server says who each of them is."""

import asyncio
import base64
import json
import os
import subprocess
import sys
import time

import pytest

from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.kube.sign_in.credentials import CredentialSource
from tidegate.engine.errors import TidegateError
from tidegate.engine.model.yaml_output import as_yaml
from tools.kubernetes.control_plane import CERTIFICATE_USER
from tools.servers import binary

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
PLUGIN = f"""#!{sys.executable} -S
import json, os, sys
asked = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps(asked), file=open("asked.jsonl", "a"))
print(json.dumps(asked | {{"status": {{"token": os.environ["TOKEN"], **dict(zip(sys.argv[1::2], sys.argv[2::2]))}}}}))
"""


class Home:
    """Kubeconfigs in a folder that is not the working directory."""

    def __init__(self, plane, folder, monkeypatch):
        self.plane, self.tokens, self.folder, self._monkeypatch = plane, plane.tokens, folder / "kube", monkeypatch
        self.folder.mkdir()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HOME", str(folder))
        monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        (self.folder / "ca.crt").write_bytes(plane.certificate.read_bytes())
        (self.folder / "bob.token").write_text(self.tokens["bob"] + "\n")
        (self.folder / "empty").touch()
        (self.folder / "plugin").write_text(PLUGIN)
        (self.folder / "plugin").chmod(0o700)

    def write(self, file, user, cluster=None, name="main", **more):
        cluster = {"server": self.plane.url, "certificate-authority": "ca.crt", **(cluster or {})}
        config = {
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        (self.folder / file).write_text(as_yaml([{"apiVersion": "v1", "kind": "Config"} | config | more]))
        self.use(file)

    def use(self, *files):
        self._monkeypatch.setenv("KUBECONFIG", os.pathsep.join(file and f"kube/{file}" for file in files))

    def token(self, user):
        return {"token": self.tokens[user]}

    def plugin(self, user, **more):
        version, env = "client.authentication.k8s.io/v1", [{"name": "TOKEN", "value": self.tokens[user]}]
        return {"exec": {"apiVersion": version, "command": "./plugin", "env": env, "interactiveMode": "Never", **more}}

    def ours(self, context=None):
        async def ask():
            async with Api.from_kubeconfig(context=context) as api:
                return (await api.request("POST", REVIEWS, REVIEW))["status"]["userInfo"]

        return asyncio.run(ask())

    def kubectl(self, *args):
        command = [binary("kubectl"), "auth", "whoami", "-o", "json", *args]
        return subprocess.run(command, input="", capture_output=True, text=True, timeout=60)

    def agreed_user(self, context=None):
        theirs = self.kubectl(*(["--context", context] if context else []))
        assert theirs.returncode == 0, theirs.stderr
        ours = self.ours(context)
        assert ours == json.loads(theirs.stdout)["status"]["userInfo"]
        return ours["username"]


@pytest.fixture
def home(control_plane, tmp_path, monkeypatch):
    return Home(control_plane, tmp_path, monkeypatch)


def test_the_first_file_wins_and_empty_or_missing_ones_are_passed_over(home):
    home.write("staging", home.token("alice"), name="staging")
    home.write("prod", home.token("bob"), name="prod")
    home.use("", "empty", "missing", "staging", "prod")
    assert (home.agreed_user(), home.agreed_user("prod")) == ("alice", "bob")
    home.write("bare", {}, users=None, clusters=None, contexts=None, **{"current-context": ""})
    home.use("bare", "prod", "staging")
    assert home.agreed_user() == "bob"


def test_entries_of_one_name_are_not_mixed(home):
    home.write("first", home.token("admin"))
    home.write("second", {"tokenFile": "bob.token", "as": "carol"}, {"tls-server-name": "other"})
    home.use("first", "second")
    assert home.agreed_user() == "admin"


def test_a_token_file_comes_before_a_token_and_both_before_a_plugin(home):
    cases = [
        ({"tokenFile": "bob.token"} | home.token("alice"), "bob"),
        ({"tokenFile": "missing"} | home.token("alice"), "alice"),
        (home.token("alice") | home.plugin("admin"), "alice"),
        ({"tokenFile": "bob.token"} | home.plugin("admin"), "bob"),
    ]
    for user, expected in cases:
        home.write("config", user)
        assert home.agreed_user() == expected


def test_a_plugin_is_found_beside_its_file_and_told_what_kubectl_tells_it(home, tmp_path):
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}]
    home.write("config", home.plugin("alice", provideClusterInfo=True, args=None), {"extensions": extensions})
    assert home.agreed_user() == "alice"
    theirs, *_, ours = map(json.loads, (tmp_path / "asked.jsonl").read_text().splitlines())
    assert ours == theirs


def test_a_client_certificate_from_files_inline_or_from_a_plugin(home):
    certificate, key = ((home.plane.folder / f"{CERTIFICATE_USER}.{part}").read_text() for part in ("crt", "key"))
    (home.folder / "me.crt").write_text(certificate)
    (home.folder / "me.key").write_text(key, newline="\r\n")
    files = {"client-certificate": "me.crt", "client-key": "me.key"}
    inline = {
        "client-certificate-data": base64.b64encode(certificate.strip().encode()).decode(),
        "client-key-data": base64.b64encode(key.encode()).decode(),
    }
    issued = home.plugin("alice", args=["token", "", "clientCertificateData", certificate, "clientKeyData", key])
    for user in (files, inline, issued, inline | home.token("alice"), files | home.plugin("alice")):
        home.write("config", user)
        assert home.agreed_user() == CERTIFICATE_USER, list(user)

    home.write("config", files | {"client-key": str(home.plane.folder / "front-proxy.key")})
    assert home.kubectl().returncode == 1
    with pytest.raises(TidegateError, match=r"kube/config.*key values mismatch"):
        home.ours()


def test_impersonation(home):
    extra = {"example.com/reason": ["one", "two"]}
    home.write("config", home.token("admin") | {"as": "carol", "as-groups": ["a", "b"], "as-user-extra": extra})
    assert home.agreed_user() == "carol"
    assert home.ours()["extra"] == extra


def test_a_file_saved_on_windows_with_inline_data(home):
    data = base64.b64encode(home.plane.certificate.read_bytes()).decode()
    cluster = {"certificate-authority": None, "certificate-authority-data": data, "server": home.plane.url + "/"}
    home.write("config", home.token("alice"), cluster)
    path = home.folder / "config"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert home.agreed_user() == "alice"


@pytest.mark.parametrize(
    ("user", "cluster", "more", "message"),
    [
        ({}, {}, {"current-context": "gone"}, "no context .gone."),
        ({}, {}, {"users": []}, "no user .main."),
        ({}, {}, {"clusters": 3}, "cannot use the kubeconfig .*clusters"),
        ({}, {}, {"users": [{"name": "main", "user": {}}] * 2}, r"users\[1\].name"),
        ({"tokenFile": "missing"}, {}, {}, "tokenFile: .*kube/missing"),
        ({"token": "t", "as-groups": ["a"]}, {}, {}, "as: required"),
        ({"token": "t", "username": "u"}, {}, {}, "username: cannot"),
        ({"client-certificate": "ca.crt"}, {}, {}, "client-key: required"),
        ({"auth-provider": {"name": "gcp"}}, {}, {}, "auth-provider: .gcp. is not supported"),
        ({"exec": {"command": "./plugin"}}, {}, {}, "exec.apiVersion"),
        ({"token": "t"}, {"insecure-skip-tls-verify": True}, {}, "insecure-skip-tls-verify"),
        ({"token": "t"}, {"certificate-authority": "bob.token"}, {}, "certificate"),
    ],
)
def test_what_kubectl_refuses_is_refused_by_name(home, user, cluster, more, message):
    home.write("config", user, cluster, **more)
    assert home.kubectl().returncode == 1
    with pytest.raises(TidegateError, match=message) as error:
        home.ours()
    assert "kube/config" in str(error.value)


def test_no_cluster_is_guessed(home):
    home.write("config", home.token("alice"), **{"current-context": ""})
    with pytest.raises(TidegateError, match="has no current-context"):
        home.ours()
    with pytest.raises(TidegateError, match="the kubeconfig missing does not exist"):
        asyncio.run(CredentialSource("missing").load())


def test_no_secret_is_sent_over_plain_http(home):
    home.write("config", home.token("alice"), {"server": home.plane.url.replace("https", "http")})
    assert asyncio.run(CredentialSource().load()).authorization == ""


def test_an_oidc_token_is_used_until_it_expires(home):
    def load(expires_in_s):
        claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + expires_in_s}).encode()).decode()
        token = f"e30.{claims.rstrip('=')}.x"
        home.write("config", {"auth-provider": {"name": "oidc", "config": {"id-token": token}}})
        assert asyncio.run(CredentialSource().load()).authorization == f"Bearer {token}"

    load(600)
    with pytest.raises(TidegateError, match="no current id-token"):
        load(-1)


def test_a_running_process_renews_its_credentials_but_never_changes_cluster(home):
    async def main():
        async def user():
            await asyncio.sleep(api.credentials.lifetime_s + 0.01)
            return (await api.request("POST", REVIEWS, REVIEW))["status"]["userInfo"]["username"]

        async with Api.from_kubeconfig() as api:
            home.write("staging", home.plugin("bob", args=expired), name="staging")
            home.use("prod", "staging")
            assert await user() == "bob"
            home.write("staging", home.token("bob"), {"server": home.plane.url + "/other"}, name="staging")
            with pytest.raises(TidegateError, match="restart to use that cluster"):
                await user()

    expired = ["expirationTimestamp", "2020-01-01T00:00:00Z"]
    home.write("prod", home.token("admin"), name="prod")
    home.write("staging", home.plugin("alice", args=expired), name="staging")
    asyncio.run(main())
