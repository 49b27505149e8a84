"""The webhook's certificate: made here, shared by replicas through a Secret, and renewed with no gap.

There is always a current certificate and a next one, both self-signed, and the API server is told to trust both and
the previous one. So at a renewal the new certificate has been trusted for months, and a replica that has not noticed
yet is still trusted too.
"""

import base64
import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from tidegate.adapters.kubernetes.kube.api import Api, ApiError
from tidegate.adapters.kubernetes.kube.resources import SECRETS

RENEW_AFTER = timedelta(days=180)
_LIFETIME = timedelta(days=730)
_CLOCK_SKEW = timedelta(days=1)

# PEM by file name: tls.crt and tls.key are served, next.crt and next.key will be, and ca.crt is all that is trusted.
Keys = dict[str, bytes]


def renewed(keys: Keys, host: str, now: datetime) -> Keys:
    """`keys` itself if nothing is due."""
    current, upcoming = (_usable(keys, name, host, now) for name in ("tls", "next"))
    if current and upcoming and "ca.crt" in keys and now < upcoming.not_valid_before_utc + RENEW_AFTER:
        return keys
    certificate, key = (keys["next.crt"], keys["next.key"]) if upcoming else _issue(host, now)
    next_certificate, next_key = _issue(host, now)
    return {
        "tls.crt": certificate,
        "tls.key": key,
        "next.crt": next_certificate,
        "next.key": next_key,
        "ca.crt": (keys["tls.crt"] if current else b"") + certificate + next_certificate,
    }


async def shared_keys(api: Api, namespace: str, name: str, host: str) -> Keys:
    """The keys in the Secret, renewed if due. Of two replicas that write at once, one loses and takes the other's."""
    while True:
        secret = await api.get(SECRETS, namespace, name)
        stored = {file: base64.b64decode(data) for file, data in ((secret or {}).get("data") or {}).items()}
        keys = renewed(stored, host, datetime.now(UTC))
        if keys is stored:
            return keys
        data = {file: base64.b64encode(pem).decode() for file, pem in keys.items()}
        try:
            if secret is None:
                await api.create(SECRETS, {"metadata": {"namespace": namespace, "name": name}, "data": data})
            else:
                await api.replace(SECRETS, secret | {"data": data})
        except ApiError as error:
            if error.status != 409:
                raise
        else:
            return keys


def keys_in(folder: str) -> Keys:
    """What another program, such as cert-manager, keeps there. That program also tells the API server what to trust."""
    return {file: (Path(folder) / file).read_bytes() for file in ("tls.crt", "tls.key")}


def serve_with(context: ssl.SSLContext, keys: Keys) -> None:
    """New connections use these keys from now on."""
    with tempfile.NamedTemporaryFile() as pair:  # ssl reads only from files
        pair.write(keys["tls.crt"] + b"\n" + keys["tls.key"])
        pair.flush()
        context.load_cert_chain(pair.name)


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _usable(keys: Keys, name: str, host: str, now: datetime) -> x509.Certificate | None:
    try:
        certificate = x509.load_pem_x509_certificate(keys[f"{name}.crt"])
        key = serialization.load_pem_private_key(keys[f"{name}.key"], None)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (KeyError, TypeError, ValueError, x509.ExtensionNotFound):
        return None
    lasts = certificate.not_valid_before_utc <= now < certificate.not_valid_after_utc - RENEW_AFTER
    is_pair = key.public_key() == certificate.public_key()
    return certificate if lasts and is_pair and _alternative_name(host) in names else None


def _issue(host: str, now: datetime) -> tuple[bytes, bytes]:
    key, serial = ec.generate_private_key(ec.SECP256R1()), x509.random_serial_number()
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"tidegate-webhook-{serial:x}")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), serial)
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private
