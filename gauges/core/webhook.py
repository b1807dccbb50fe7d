"""Posting to a webhook. Its URL is a secret, so no message here holds any part of it."""

import asyncio
import os
import re
from urllib.parse import urlsplit

from gauges.core.errors import Unavailable
from gauges.core.jsontext import JSON, dumps

TIMEOUT = 10.0


class Undelivered(Unavailable):
    """`retry_after` is the wait in seconds that the server asked for, or 0."""

    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def url_in(variable: str) -> str:
    """Raises Unavailable."""
    if not (url := os.environ.get(variable, "").strip()):
        raise Unavailable(f"{variable} is not set. Set it to the webhook's URL where evalsite is started.")
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url or re.search(r"\s", url):
        raise Unavailable(f"{variable} must hold one URL that starts with https:// or http://.")
    return url


def slack_text(text: str) -> str:
    """Slack reads <!channel> and <url|label> as commands, and decodes only these three entities."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def post(url: str, body: JSON) -> None:
    """Raises Undelivered unless the answer is 2xx. A redirect is not followed."""
    asyncio.run(_post(url, dumps(body).encode()))


async def _post(url: str, content: bytes) -> None:
    import aiohttp

    from gauges.core.providers.connection import proxy_for

    headers = {"content-type": "application/json", "user-agent": "evalsite"}
    try:
        async with (
            asyncio.timeout(TIMEOUT),
            aiohttp.ClientSession(headers=headers) as session,
            session.post(url, data=content, proxy=proxy_for(url), allow_redirects=False) as answer,
        ):
            if 200 <= answer.status < 300:
                return
            said = (await answer.content.read(100)).decode(errors="replace").strip()
    except TimeoutError:
        raise Undelivered(f"The webhook did not answer within {TIMEOUT:g} s.") from None
    except aiohttp.ClientSSLError:
        raise Undelivered("TLS with the webhook failed. For a private authority, set SSL_CERT_FILE.") from None
    except (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError):
        raise Undelivered("The proxy gave no connection to the webhook. Check HTTPS_PROXY and NO_PROXY.") from None
    except aiohttp.ClientConnectorDNSError:
        raise Undelivered("The name of the webhook's host was not found.") from None
    except (aiohttp.ClientError, OSError, ValueError) as fault:
        cause = os.strerror(fault.errno) if isinstance(fault, OSError) and fault.errno else type(fault).__name__
        raise Undelivered(f"The webhook cannot be reached: {cause}.") from None
    # Slack answers with a word such as channel_is_archived. Another server's page may repeat the URL.
    word = f" ({said})" if re.fullmatch(r"[a-z]+(_[a-z]+)+", said) and said not in url else ""
    wait = re.fullmatch(r"[0-9]{1,9}", answer.headers.get("Retry-After", ""))
    raise Undelivered(f"The webhook answered {answer.status}{word}.", int(wait[0]) if wait else 0)
