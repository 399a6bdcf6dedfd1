"""The ids that a test had before its file was renamed."""

from __future__ import annotations

from collections.abc import Iterator

from whyred_store.records import Case, TestId
from whyred_triage.checkout.commits import Stretch
from whyred_triage.checkout.paths import basename, parent, stem


def former_paths(stretch: Stretch, path: str) -> list[str]:
    """The file's earlier names, the latest first."""
    paths = [path]
    for commit in stretch.commits:
        paths += [e.renamed_from for e in commit.edits if e.renamed_from and e.path == paths[-1]]
    return paths[1:]


def former_id(case: Case, path: str, former: str) -> TestId | None:
    for new, old in _spellings(path, former):
        classname, name = _respell(case.classname, new, old), _respell(case.name, new, old)
        if (classname, name) != (case.classname, case.name):
            return TestId(classname, name, case.variant)
    return None


def _spellings(path: str, former: str) -> Iterator[tuple[str, str]]:
    """Both paths as runners spell them, from each folder that a runner may start in."""
    new, old = path.split("/"), former.split("/")
    for start in range(min(len(new), len(old))):
        pair = "/".join(new[start:]), "/".join(old[start:])
        yield pair
        yield pair[0].replace("/", "\\"), pair[1].replace("/", "\\")
        yield stem(pair[0]).replace("/", "."), stem(pair[1]).replace("/", ".")
        if path.endswith(".go") and parent(pair[0]):
            yield parent(pair[0]), parent(pair[1])
    yield basename(stem(path)), basename(stem(former))


def _respell(text: str, new: str, old: str) -> str:
    before, found, after = text.partition(new)
    whole = found and before[-1:] in ("", "/", ".") and after[:1] in ("", ".", ":", "$", " ")
    return before + old + after if whole else text
