"""One request to the API."""

import json
import os
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

DEFAULT_URL = "http://127.0.0.1:8765"


class ClientError(Exception):
    """A request that failed. `status` is None if no answer came, and `field` is the key that the server refused."""

    def __init__(self, message: str, *, status: int | None = None, field: str | None = None) -> None:
        super().__init__(message)
        self.status, self.field = status, field


class Transport:
    """Uses no proxy and follows no redirect, so the token goes only to the address that was given."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        self.url = (url or os.environ.get("EVALSITE_URL") or DEFAULT_URL).strip()
        self._address = urlsplit(self.url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise ValueError(f"evalsite's address must start with http:// or https://, but it was {self.url!r}.")
        self._token = token or os.environ.get("EVALSITE_TOKEN")
        workspace = Path(os.environ.get("EVALSITE_WORKSPACE", "")).expanduser().absolute()
        self._token_file = workspace / ".evalsite" / "token"
        self._timeout = timeout

    def request(self, path: str, body: str | None = None, **query: str | int | None) -> Any:
        """A POST if there is a body, else a GET. Raises ClientError."""
        target = f"{self._address.path.rstrip('/')}/api/v1/{path}"
        if given := {key: value for key, value in query.items() if value is not None}:
            target += f"?{urlencode(given)}"
        connect = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
        try:
            with closing(connect(self._address.netloc, timeout=self._timeout)) as connection:
                connection.request("GET" if body is None else "POST", target, body, self._headers())
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
        except (OSError, HTTPException, UnicodeError) as fault:
            raise ClientError(f"No answer from {self._address.netloc} ({fault}). Is `evalsite up` running?") from fault
        return _answer(response.status, text)

    def _headers(self) -> dict[str, str]:
        # Read each time, since the file appears only when the server first starts.
        token = (self._token or (self._token_file.read_text() if self._token_file.exists() else "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise ClientError("The token has a character that no token has. Copy it again.")
        return {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})


def _answer(status: int, text: str) -> Any:
    try:
        answer = json.loads(text or "null")
    except ValueError:
        raise ClientError(f"HTTP {status}, and the answer is not JSON: {text[:200]!r}", status=status) from None
    if 200 <= status < 300:
        return answer
    fault = answer if isinstance(answer, dict) else {}
    message = str(fault.get("error") or f"HTTP {status}: {text[:200]}")
    if status == 401:
        message += " Pass `token`, set EVALSITE_TOKEN, or run in the workspace."
    raise ClientError(message, status=status, field=fault.get("field"))
