"""Requests to a receiver."""

import logging
import ssl

import pytest
from starlette.responses import Response

from tests.parts import free_port
from tsmon_streams.notify.channel import Away, TooLarge, Undelivered
from tsmon_streams.notify.endpoint import Endpoint
from tsmon_streams.notify.settings import WebhookReceiver
from tsmon_streams.tls import Tls
from tsmon_streams.web import Server


def post(url, **more):
    Endpoint(WebhookReceiver(name="hook", url=url, **more), "hook").call("POST", {})


def test_a_login_is_sent_unless_a_header_replaces_it_and_is_never_logged(webhook, caplog):
    caplog.set_level(logging.DEBUG)
    url = webhook.url.replace("//", "//me:s%40cret@") + "?token=s3cret"
    post(url)
    post(url, headers={"authorization": "Bearer s3cret"})
    sent = [headers.get_all("Authorization") for headers, _ in webhook.tried]
    assert sent == [["Basic bWU6c0BjcmV0"], ["Bearer s3cret"]]
    assert "cret" not in caplog.text


@pytest.mark.parametrize(
    ("status", "failure"), [(302, Undelivered), (307, Undelivered), (413, TooLarge), (429, Away)]
)
def test_only_success_is_delivery_and_no_redirect_is_followed(webhook, status, failure):
    webhook.status = status
    with pytest.raises(Undelivered, match=f"status {status}") as error:
        post(webhook.url)
    assert (error.type, len(webhook.tried)) == (failure, 1)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("120", 120),
        ("Sun, 06 Nov 1994 08:50:07 GMT", 30),
        ("Sunday, 06-Nov-94 08:50:07 GMT", 30),
        ("Sun Nov  6 08:50:07 1994", 30),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("9" * 5000, 3600),
        *((unreadable, 0) for unreadable in ("", "-5", "soon", "nan", "²")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after_is_seconds_or_a_date_by_the_servers_clock(webhook, written, seconds):
    webhook.status = 503
    webhook.headers = {"Retry-After": written, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}
    with pytest.raises(Away) as error:
        post(webhook.url)
    assert error.value.retry_after == seconds


def test_a_certificate_is_checked_and_a_failure_names_its_cause(certificate):
    async def accept(request):
        return Response()

    address = f"127.0.0.1:{free_port()}"
    server = Server(address, "POST", accept, Tls(**certificate).context(ssl.Purpose.CLIENT_AUTH))
    try:
        post(f"https://{address}", tls=Tls(ca_file=certificate["cert_file"]))
        with pytest.raises(Undelivered, match="certificate verify failed"):
            post(f"https://{address}")
    finally:
        server.stop()
    with pytest.raises(Away, match="Cannot reach it: Connection refused"):
        post(f"https://{address}")
