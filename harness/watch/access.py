"""Who may talk to the watch.

Any website in the operator's browser can send requests to loopback. It cannot forge `Origin`, and
cannot send JSON's content type without asking first. If it points a name of its own at this
machine, that name stands in `Host`.
"""

import base64
import binascii
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        b"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": reason}, status, headers)


class Guard:
    """Stands before every route. With a token, each request needs it."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._token and not is_loopback(_host_name(host)):
            return refusal(403, "Use 127.0.0.1 or localhost. Any other name needs a token.")
        is_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return refusal(403, "Other websites may not use this service.")
        if self._token and not hmac.compare_digest(_offered(headers), self._token.encode()):
            reason = "Send the token as `Authorization: Bearer`, or in a browser as the password."
            return refusal(401, reason, {"www-authenticate": 'Basic realm="sensorbench"'})
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] not in ("GET", "HEAD") and kind != "application/json":
            return refusal(415, "Send JSON, with the header `Content-Type: application/json`.")
        return None


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _offered(headers: Headers) -> bytes:
    scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return given.strip() if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(given).partition(b":")[2]
    except binascii.Error:
        return b""
