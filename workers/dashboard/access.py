"""Who may see the dashboard, and what a browser may do with its responses."""

import hmac
import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from tidegate.engine.errors import TidegateError
from tidegate.engine.model.config.process_settings import is_loopback
from tidegate.workers.dashboard.output import OutputPolicy

MIN_TOKEN_LENGTH = 16

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    token: str | None = None
    open_to_all: bool = False
    """It was told to listen off loopback without a token."""
    allowed_hosts: tuple[str, ...] = ()
    shows_all_output: bool = False

    @property
    def output_policy(self) -> OutputPolicy:
        """Without a token, anyone on the machine or the network is a visitor."""
        return "none" if self.token is None else "all" if self.shows_all_output else "own"

    def check(self, host: str) -> None:
        """Raises unless it is safe to listen on `host`."""
        if self.token is None:
            if self.shows_all_output:
                raise TidegateError("--all-output needs a token: set TIDEGATE_DASHBOARD_TOKEN or give --token-file")
            if not (self.open_to_all or is_loopback(host)):
                raise TidegateError(
                    f"anyone who can reach {host or 'this machine'} could read every queue and workload. "
                    "Set TIDEGATE_DASHBOARD_TOKEN or give --token-file; or give --no-token if that is what you want"
                )
        elif self.open_to_all:
            raise TidegateError("--no-token contradicts the token in --token-file or TIDEGATE_DASHBOARD_TOKEN")
        elif not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_LENGTH},1024}}", self.token):
            raise TidegateError(f"the token must be {MIN_TOKEN_LENGTH} to 1024 ASCII characters, with no spaces")

    def serves(self, host_header: str) -> bool:
        """A foreign site can point its own name at us (DNS rebinding), but then it sends that name and has no token."""
        if self.token is not None:
            return True
        try:
            name = (urlsplit(f"//{host_header}").hostname or "").removesuffix(".")
        except ValueError:
            return False
        return name == "localhost" or _address(name) is not None or name in map(str.lower, self.allowed_hosts)

    def admits(self, authorization: str) -> bool:
        if self.token is None:
            return True
        scheme, _, given = authorization.partition(" ")
        return scheme.lower() == "bearer" and given.isascii() and hmac.compare_digest(given, self.token)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
