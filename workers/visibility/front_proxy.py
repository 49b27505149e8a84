"""The API server as a front proxy: how it proves who it is, and how it says who is asking."""

import ssl
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from aiohttp import web

from tidegate.adapters.kubernetes.kube.access_reviews import User
from tidegate.adapters.kubernetes.kube.api import Api
from tidegate.adapters.kubernetes.webhook import certificates
from tidegate.engine.errors import TidegateError

_CONFIG_MAP = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
_LISTS = ("allowed-names", "username-headers", "group-headers", "uid-headers", "extra-headers-prefix")
_ANONYMOUS = "system:anonymous"


class FrontProxy(NamedTuple):
    authorities_pem: str
    allowed_names: list[str]
    """Empty for any."""
    user_headers: list[str]
    group_headers: list[str]
    uid_headers: list[str]
    extra_prefixes: list[str]

    @classmethod
    async def read(cls, api: Api) -> "FrontProxy":
        data = (await api.request("GET", _CONFIG_MAP)).get("data") or {}
        try:
            texts = (data.get(f"requestheader-{key}") or "null" for key in _LISTS)
            lists = [msgspec.json.decode(text, type=list[str] | None) or [] for text in texts]
        except msgspec.DecodeError as error:
            raise TidegateError(f"{_CONFIG_MAP}: a requestheader key is not a list of names: {error}") from None
        return cls(data.get("requestheader-client-ca-file", ""), *lists)

    def tls_context(self, keys: certificates.Keys) -> ssl.SSLContext:
        """It trusts no other authority, so a client certificate that passes the handshake is a front proxy's."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificates.serve_with(context, keys)
        if self.authorities_pem:
            context.load_verify_locations(cadata=self.authorities_pem.encode("ascii", "ignore").decode())
            context.verify_mode = ssl.CERT_OPTIONAL
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Go, the authority need not be a root.
        return context

    def user_of(self, request: web.Request) -> User | None:
        """None unless a front proxy sent the request. Anyone can write the headers."""
        if not (certificate := request.get_extra_info("peercert")):
            return None
        names = [value for part in certificate["subject"] for key, value in part if key == "commonName"]
        if self.allowed_names and not (names and names[-1] in self.allowed_names):
            return None

        def values(headers: list[str]) -> list[str]:
            return [value for header in headers for value in request.headers.getall(header, ()) if value]

        if not (name := next(iter(values(self.user_headers)), "")):
            return None
        extra: dict[str, list[str]] = {}
        for prefix in self.extra_prefixes:
            for header, value in request.headers.items():
                if header.lower().startswith(prefix.lower()):
                    extra.setdefault(unquote(header[len(prefix) :].lower()), []).append(value)
        groups = values(self.group_headers)
        if name != _ANONYMOUS and not {"system:authenticated", "system:unauthenticated"} & set(groups):
            groups.append("system:authenticated")
        return User(name, groups, next(iter(values(self.uid_headers)), ""), extra)
