"""What every HTTP caller shares: a client, patience, plain errors, and reading a REST API."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from types import GenericAlias
from typing import TypeVar

import httpx
import msgspec

from whyred_store.errors import WhyredError

T = TypeVar("T")

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MOST_REDIRECTS = 5
_SECONDARY_LIMIT_SECONDS = 60


class UnreachableError(WhyredError):
    """No whole reply came. Unless `never_sent`, the service may have acted on the request."""

    def __init__(self, message: str, *, never_sent: bool) -> None:
        super().__init__(message)
        self.never_sent = never_sent


class GoneError(WhyredError):
    """It never existed, has expired, or is hidden from this token."""


class DeniedError(WhyredError):
    """The token is not good for it."""


class UnavailableError(WhyredError):
    """This request keeps failing, though others may work."""


def client(headers: Mapping[str, str] | None = None, *, timeout: float = 30) -> httpx.Client:
    """Follows no redirect, so credentials go only to the address asked for."""
    if not all(value.isascii() and value.isprintable() for value in (headers or {}).values()):
        raise WhyredError("The token holds a line break or another odd character. Copy it again.")
    headers = {"User-Agent": f"whyred/{version('whyred')}", **(headers or {})}
    try:
        return httpx.Client(
            headers=headers, timeout=httpx.Timeout(timeout, connect=min(timeout, 10))
        )
    except ImportError as error:
        raise WhyredError(
            f"{_proxy_variables('socks')} names a SOCKS proxy. Install httpx[socks] beside whyred, "
            "or name an http:// proxy."
        ) from error
    except (ValueError, httpx.InvalidURL) as error:  # its text may hold the proxy's password
        raise WhyredError(
            f"Cannot use {_proxy_variables()}. Write a proxy as http://HOST:PORT. In NO_PROXY, "
            "write an IPv6 address with no brackets and no range."
        ) from error
    except OSError as error:
        raise WhyredError(
            f"Cannot load the certificates that SSL_CERT_FILE names ({error.strerror}). "
            "Name a PEM file, or unset it."
        ) from error


def _proxy_variables(scheme: str = "") -> str:
    names = (
        name
        for name, value in os.environ.items()
        if name.lower().endswith("_proxy") and value and value.lower().startswith(scheme)
    )
    return " or ".join(sorted(names)) or "the system's proxy setting"


def address(text: str, source: str, *, gets_token: bool = True) -> httpx.URL:
    """An address that is fit to receive a token. `source` names where the user set it."""
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text.strip())
        may_be_plain = url.host in _LOOPBACK or not gets_token
        is_fit = url.scheme == "https" or (url.scheme == "http" and may_be_plain)
        if is_fit and url.host and not url.userinfo:
            return url
    raise WhyredError(f"{source} should be an https:// address, with no user name or password.")


@contextmanager
def reaching(url: httpx.URL | str) -> Iterator[None]:
    """Turns trouble with the connection into an `UnreachableError` that names only the host."""
    try:
        yield
    except httpx.RequestError as error:
        host = httpx.URL(url).netloc.decode()
        never_sent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
        if isinstance(error, httpx.TimeoutException):
            message = f"{host} did not answer in time. Try again later."
        elif "CERTIFICATE_VERIFY_FAILED" in str(error):
            message = (
                f"The certificate of {host} is not trusted. If your organisation has its own "
                "authority, name its file in SSL_CERT_FILE."
            )
        elif never_sent:
            message = f"Cannot reach {host} ({error}). Check the address, network and proxy."
        else:
            message = f"The connection to {host} broke off. Try again."
        raise UnreachableError(message, never_sent=never_sent) from error


@dataclass(frozen=True)
class Patience:
    """How often and how long to wait for a service. Tests replace `sleep` and `now`."""

    tries: int = 5
    #: In seconds. When a service asks for more, the user is told to come back instead.
    longest: float = 120
    sleep: Callable[[float], None] = time.sleep
    now: Callable[[], float] = time.time
    #: Told the reason and the seconds before each wait.
    on_wait: Callable[[str, float], None] = lambda reason, seconds: None

    def retry_after(self, response: httpx.Response) -> float | None:
        """The seconds that `Retry-After` asks for, whether as a number or as a date."""
        value = response.headers.get("Retry-After", "")
        with suppress(ValueError):
            return max(0.0, float(value))
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(value)
            return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - self.now())
        return None

    def wait(self, reason: str, tried: int, asked: float | None = None) -> None:
        """Wait after try number `tried`: as asked, or twice as long each time. Or give up."""
        seconds = 2 ** (tried - 1) * random.uniform(1, 1.25) if asked is None else asked
        if seconds > self.longest:
            raise UnavailableError(f"{reason}. Try again in {spoken(seconds)}.")
        if tried >= self.tries:
            raise UnavailableError(f"{reason}, on each of {tried} tries. Try again later.")
        self.on_wait(reason, seconds)
        self.sleep(seconds)


def spoken(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


class _Complaint(msgspec.Struct):
    message: str = ""
    error_description: str = ""


@dataclass(kw_only=True)
class Api:
    """Reads a REST API, one request at a time. Only its own host is sent the `headers`."""

    name: str
    #: Paths are relative to it.
    base: httpx.URL
    headers: Mapping[str, str] = field(repr=False)
    patience: Patience
    #: What to tell the user when the token is refused, and when something else answers.
    if_denied: str
    if_foreign: str = "Check the host and any proxy."

    def __post_init__(self) -> None:
        self._signed, self._anonymous = client(self.headers), client()
        self._has_answered = False

    def close(self) -> None:
        self._signed.close()
        self._anonymous.close()

    def rows(self, path: str, key: str, row: type[T], query: Mapping[str, str] = {}) -> list[T]:
        """The items of a listing whose pages hold them under `key`."""
        shape = msgspec.defstruct("Page", [(key, GenericAlias(list, row))])
        return [each for page in self.pages(path, shape, query) for each in getattr(page, key)]

    def decode(self, body: bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(body, type=shape)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise UnavailableError(
                f"{self.base.netloc.decode()} did not answer as {self.name}'s API does "
                f"({error}). {self.if_foreign}"
            ) from error

    def one(self, path: str, shape: type[T]) -> T:
        return self.decode(self._fetch(httpx.URL(f"{self.base}{path}"), httpx.Response.read), shape)

    def pages(self, path: str, shape: type[T], query: Mapping[str, str] = {}) -> Iterator[T]:
        def take(response: httpx.Response) -> tuple[T, str]:
            link = response.links.get("next", {}).get("url", "")
            return self.decode(response.read(), shape), link

        url = httpx.URL(f"{self.base}{path}", params={"per_page": "100", **query})
        asked = set()
        while url not in asked:
            asked.add(url)
            page, link = self._fetch(url, take)
            yield page
            if link:  # only its query is used, so no link can lead the token elsewhere
                url = url.copy_with(params=httpx.QueryParams(link.partition("?")[2]))

    def download(self, path: str, target: Path, limit: int) -> bool:
        """Save a file. False, and no file, if it is longer than `limit`."""

        def take(response: httpx.Response) -> bool:
            with target.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if file.tell() > limit:
                        return False
            return True

        is_whole = False
        try:
            is_whole = self._fetch(httpx.URL(f"{self.base}{path}"), take)
        finally:
            if not is_whole:
                target.unlink(missing_ok=True)
        return is_whole

    def beginning(self, path: str, size: int) -> str:
        def take(response: httpx.Response) -> str:
            return next(response.iter_bytes(size), b"").decode(errors="replace")

        return self._fetch(httpx.URL(f"{self.base}{path}"), take)

    def _fetch(self, url: httpx.URL, take: Callable[[httpx.Response], T]) -> T:
        # Each try starts at the API, since the address of a download may last only a minute.
        for tried in count(1):
            try:
                with closing(self._follow(url)) as response, reaching(response.url):
                    if response.is_success:
                        return take(response)
                    response.read()
            except UnreachableError as error:
                if error.never_sent and not self._has_answered:
                    raise
                self.patience.wait(str(error).partition(". ")[0], tried)
            else:
                self._wait_or_refuse(response, tried)
        raise AssertionError

    def _follow(self, url: httpx.URL) -> httpx.Response:
        client = self._signed
        for _ in range(_MOST_REDIRECTS):
            # Once another host has had its say, it could send the token to any path of the API.
            client = client if self._is_api(url) else self._anonymous
            with reaching(url):
                response = client.send(client.build_request("GET", url), stream=True)
            self._has_answered = True
            if not response.next_request:
                return response
            response.close()
            url = response.next_request.url
            if url.scheme not in ("https", self.base.scheme):
                raise UnavailableError(f"{self.name} redirected to {url.host} without encryption.")
        raise UnavailableError(f"{self.name} redirected in a circle. Check the address and proxy.")

    def _is_api(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self.base.scheme, self.base.netloc)

    def _wait_or_refuse(self, response: httpx.Response, tried: int) -> None:
        status = response.status_code
        answer = f"{response.url.netloc.decode()} answered {status}{_complaint(response)}"
        if status in (404, 410):
            raise GoneError(f"{answer}.")
        if (seconds := self._rate_limit(response, tried)) is not None:
            try:
                self.patience.wait(f"{self.name}'s rate limit is reached", tried, seconds)
            except UnavailableError as error:  # no other request would fare better
                raise WhyredError(str(error)) from error
        elif response.is_server_error:
            self.patience.wait(answer, tried, self.patience.retry_after(response))
        elif status in (401, 403) and self._is_api(response.url):
            raise DeniedError(f"{answer}. {self.if_denied}")
        else:
            raise UnavailableError(f"{answer}.")

    def _rate_limit(self, response: httpx.Response, tried: int) -> float | None:
        """The seconds to wait, if this refusal is a rate limit."""
        if response.status_code not in (403, 429):
            return None
        if (seconds := self.patience.retry_after(response)) is not None:
            return seconds
        if response.headers.get("X-RateLimit-Remaining") == "0":
            with suppress(KeyError, ValueError):
                left = int(response.headers["X-RateLimit-Reset"]) - self.patience.now()
                if left > 0:  # else this machine's clock is ahead
                    return left + 1
        if response.status_code == 429 or "rate limit" in _complaint(response).lower():
            return _SECONDARY_LIMIT_SECONDS * 2.0 ** (tried - 1)
        return None


def _complaint(response: httpx.Response) -> str:
    with suppress(msgspec.DecodeError, UnicodeError):
        said = msgspec.json.decode(response.content, type=_Complaint)
        if message := said.message or said.error_description:
            return f" ({message[:300].rstrip('.')})"
    return ""
