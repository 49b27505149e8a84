"""Where the API server finds the webhook: behind a Service in the cluster, or at a URL outside it."""

import base64
from typing import NamedTuple
from urllib.parse import urlsplit

from tidegate.adapters.kubernetes.kube.resources import Json
from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.config.configuration import DEFAULT_NAMESPACE, Configuration
from tidegate.engine.model.config.process_settings import InternalCertManagement

CONVERT_PATH = "/convert"


class Endpoint(NamedTuple):
    namespace: str = DEFAULT_NAMESPACE
    service: str = InternalCertManagement().webhook_service_name
    url: str = ""
    authorities_pem: bytes = b""

    @classmethod
    def of(cls, config: Configuration, url: str | None = None) -> "Endpoint":
        return cls(config.namespace, config.internal_cert_management.webhook_service_name, _origin(url) if url else "")

    @property
    def host(self) -> str:
        """The name that the API server looks for in our certificate."""
        return urlsplit(self.url).hostname or f"{self.service}.{self.namespace}.svc"

    def client_config(self, path: str) -> Json:
        service = {"namespace": self.namespace, "name": self.service, "path": path, "port": 443}
        address: Json = {"url": self.url + path} if self.url else {"service": service}
        return address | ({"caBundle": base64.b64encode(self.authorities_pem).decode()} if self.authorities_pem else {})

    def conversion(self) -> Json:
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": self.client_config(CONVERT_PATH)}
        return {"strategy": "Webhook", "webhook": webhook}


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme == "https" and parts.hostname and parts.port != 0 and not extras:
            return f"https://{parts.netloc}"
    except ValueError:
        pass
    raise InvalidError("--webhook-url", f"{shown(url)} is not of the form https://HOST:PORT")
