"""The webhook's certificate is renewed without a moment in which the API server would distrust a replica."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from tidegate.adapters.kubernetes.webhook.certificates import renewed

HOST = "tidegate-webhook-service.tidegate-system.svc"
START = datetime(2030, 1, 1, tzinfo=UTC)


def serves(keys, host, now):
    certificate = x509.load_pem_x509_certificate(keys["tls.crt"])
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    is_current = certificate.not_valid_before_utc < now < certificate.not_valid_after_utc - timedelta(days=90)
    return is_current and [str(name.value) for name in names] == [host] and keys["tls.crt"] in keys["ca.crt"]


def test_ten_years_of_renewals():
    keys, renewals = renewed({}, HOST, START), 0
    for day in range(0, 3650, 10):
        now = START + timedelta(days=day)
        before, keys = keys, renewed(keys, HOST, now)
        renewals += keys is not before
        assert serves(keys, HOST, now)
        assert keys["tls.crt"] in before["ca.crt"], "trusted before it is served"
        assert before["tls.crt"] in keys["ca.crt"], "trusted after it was replaced"
    assert renewals == 20
    assert keys["ca.crt"].count(b"BEGIN") == 3


@pytest.mark.parametrize("lost", ["tls.crt", "tls.key", "next.crt", "next.key"])
def test_a_damaged_secret_is_mended(lost):
    keys = renewed(renewed({}, HOST, START) | {lost: b"junk"}, HOST, START)
    assert serves(keys, HOST, START)
    assert renewed(keys, HOST, START) is keys


def test_another_host_or_a_long_outage_brings_new_keys():
    keys, later = renewed({}, HOST, START), START + timedelta(days=2000)
    assert serves(renewed(keys, "127.0.0.1", START), "127.0.0.1", START)
    assert serves(renewed(keys, HOST, later), HOST, later)
