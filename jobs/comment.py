"""One comment on a pull or merge request, kept up to date through `gh api` or `glab api`."""

import json
import re
import subprocess
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from judging import Judged, setting

_PATIENCE_SECONDS = 120


@dataclass(frozen=True, kw_only=True)
class Thread:
    """A path such as `user.login` says where a fact lies in the service's JSON."""

    program: str
    #: The arguments that ask whose token it is, and the path in the answer.
    who: tuple[list[str], str]
    #: The request's address, and the path of its head commit.
    request: tuple[str, str]
    #: The comments' address, and the path of each one's author.
    comments: tuple[str, str]
    #: The method that edits a comment, and the address that its id follows.
    edit: tuple[str, str]


def keep_comment(thread: Thread, judged: Judged, *, name: str, commit: str, url: str) -> None:
    """It never fails the job: a fork's token cannot write, and the summary says the same."""
    if setting("COMMENT").lower() == "false":
        return
    marker = "<!-- whyred:{} -->".format(re.sub(r"[^\w.]+", "-", name))
    body = f"{marker}\n\n{judged.brief}\nFor commit {commit}. [Every verdict]({url})\n"
    try:
        print(_write(thread, marker, body, commit, is_news=not judged.is_green))
    except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError) as error:
        said = getattr(error, "stderr", None) or error
        print("No comment was written, so see the summary:", *str(said).split())


def _write(thread: Thread, marker: str, body: str, commit: str, *, is_news: bool) -> str:
    def ask(question: list[str], path: str) -> Any:
        return _at(_api(thread.program, *question)[0], path)

    me, (address, author) = ask(*thread.who), thread.comments
    pages = _api(thread.program, "--paginate", f"{address}?per_page=100")
    # Anyone can paste the marker.
    own = [
        each["id"]
        for page in pages
        for each in page
        if _at(each, author) == me and (each.get("body") or "").startswith(marker)
    ]
    if not own and not is_news:
        return "The run is green, and there is no comment to update."
    if ask([thread.request[0]], thread.request[1]) != commit:
        return "The head has moved on, so the comment is left to its run."
    method, address = (thread.edit[0], f"{thread.edit[1]}/{min(own)}") if own else ("POST", address)
    _api(thread.program, "--method", method, address, "--raw-field", f"body={body}")
    return "Updated the comment." if own else "Posted the comment."


def _api(program: str, *arguments: str) -> list[Any]:
    """Each page's JSON. Asked outside the checkout, whose remotes would choose glab's host."""
    with TemporaryDirectory() as nowhere:
        text = subprocess.run(
            [program, "api", *arguments],
            cwd=nowhere,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=_PATIENCE_SECONDS,
            check=True,
        ).stdout
    pages = []
    while text := text.lstrip():
        page, end = json.JSONDecoder().raw_decode(text)
        pages.append(page)
        text = text[end:]
    return pages


def _at(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document and document[key]  # a deleted account is null
    return document
