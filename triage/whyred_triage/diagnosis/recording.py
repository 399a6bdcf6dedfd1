"""What a browser test's trace shows. No text here holds a secret of the trace."""

from __future__ import annotations

from msgspec import Struct


class PageRequest(Struct, frozen=True):
    method: str
    #: Without host or query.
    path: str
    #: 0 if no reply came, and then `error` says why.
    status: int = 0
    error: str = ""

    def __str__(self) -> str:
        end = f"answered {self.status}" if self.status else f"got no reply ({self.error})"
        return f"{self.method} {self.path} {end}"


class Recording(Struct, frozen=True, kw_only=True):
    #: Why the trace could not be read. The rest is then empty.
    problem: str = ""
    #: The site's own pages and calls, then its scripts: each once, the latest first.
    requests: tuple[PageRequest, ...] = ()
    failed: PageRequest | None = None
    #: The failed request found its target down, and nothing else went wrong.
    outage: bool = False
    #: The failed request, or else the test's last direct call, as HTTP.
    request: str = ""
    response: str = ""
    #: The path of the last page, if the trace has a snapshot of it.
    page: str = ""
    #: The step that gave up.
    action: str = ""
    #: Uncaught exceptions, and the paths of the scripts that threw them.
    exceptions: tuple[str, ...] = ()
    throwers: tuple[str, ...] = ()
    console_errors: tuple[str, ...] = ()
