"""Results that a service parsed, written back as JUnit XML so that the usual reader names them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

from whyred_store.text import clean

_UNFIT_FOR_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Detail(NamedTuple):
    #: JUnit's name for it, such as `failure`, `skipped` or `system-out`.
    tag: str
    text: str | None = None
    message: str | None = None


class Result(NamedTuple):
    classname: str | None
    name: str | None
    seconds: float | None
    details: Sequence[Detail]
    file: str | None = None


def write_junit(target: Path, suites: Iterable[tuple[str | None, Iterable[Result]]]) -> None:
    root = Element("testsuites")
    for name, results in suites:
        suite = _add(root, "testsuite", name=name)
        for each in results:
            names = {"classname": each.classname, "name": each.name, "file": each.file}
            case = _add(suite, "testcase", time=each.seconds, **names)
            for detail in each.details:
                _add(case, detail.tag, message=detail.message).text = _fit(detail.text or "")
    ElementTree(root).write(target, encoding="utf-8")


def _add(parent: Element, tag: str, **values: object) -> Element:
    known = {name: _fit(str(value)) for name, value in values.items() if value is not None}
    return SubElement(parent, tag, known)


def _fit(text: str) -> str:
    return _UNFIT_FOR_XML.sub("", clean(text))
