"""pytest, named as in its JUnit XML."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner, total
from whyred_store.readers.junit_dialects import without_group
from whyred_store.readers.paths import location, portable
from whyred_store.records import Case, Failure, Phase

_COUNTS = r"(\d++ [a-z][\w, ]{1,300}?)"
_ONLY_COUNTS = re.compile(r"(?:\d+ (?:subtests |pytest-)?[a-z]+(?:, |$))+|no tests ran")
_TOOK = r" in [\d.]++ ?s(?:econds)?(?: \([^)]*+\))?"
_SECTIONS = (
    "ERRORS|FAILURES|PASSES|XFAILURES|XPASSES|RERUNS|warnings summary.*?|tests coverage"
    "|slowest .*?durations|short test summary info|rerun test summary info"
)
_STEP = re.compile(r"ERROR (?:at (setup|teardown) of|(collecting)) (.*)")
_PHASES: dict[str, Phase] = {"setup": "setup", "teardown": "teardown", "collecting": "load"}
_NODE = re.compile(r"([^\s\[]++(?:\[.*?\](?:@\S++)?(?= - |$))?|.*?)(?: - (.*))?")
_PLACE = re.compile(r'^(?:  File ")?([^\s:"]++)(?<=\.py)(?::|", line )\d', re.MULTILINE)
_TEST_FILE = re.compile(r"(?:^|[/\\])test[^/\\]*$|_test\.py$")
_SUBTEST = re.compile(r"(\w[\w.]*+(?:\[.*?\])?) [\[(].*")
_ERRORS_SHOWN = 10
_WORKER = re.compile(r"\A\[gw\d+\] .*\n*")


class Pytest(Runner):
    name = "pytest"
    section = ""
    is_in_output = False
    #: Sessions that a test started, and whose output this is.
    depth = 0

    @on(r"==* test session starts =+")
    def start(self) -> None:
        if self.is_in_output:
            self.depth += 1
        else:
            self.begin(afresh=True)
            self.release()

    @on(rf"==* ({_SECTIONS}) =+")
    def enter(self, section: str) -> None:
        if self.is_in_output and not self.depth and section in ("ERRORS", "FAILURES"):
            self.depth = section == self.section or self.section != "ERRORS"  # one run with -q
        if not self.depth:
            self.begin()
            self.release()
            self.hold()
            self.section, self.is_in_output = section, False

    @on(r"__* (?!_ )(.+) _+", "held")
    def heading(self, title: str) -> None:
        if not self.depth and self.section in ("ERRORS", "FAILURES"):
            self.is_in_output = False
            whole = self.record(title, until=r"-+ (?:generated \w+ file|coverage): ")
            self.record(until=r"-+ (?:Captured|generated|coverage:) |={3,} .* =+$", beside=whole)

    @on(r"--* Captured .* -+", "held")
    def output(self) -> None:
        self.is_in_output = True

    @on(r"(FAILED|FAIL|ERROR|RERUN|SUBFAIL)(?:(?<=SUBFAIL).*?(?= \S+::))? (\S.*)", "held")
    def summarised(self, word: str, rest: str) -> None:
        if not self.depth and "summary info" in self.section and (node := _NODE.fullmatch(rest)):
            self.note("FAILED" if "FAIL" in word else word, node[1], said=node[2] or "")

    @on(r"\[gw\d+\](?: \[[ \d%/]+\])? (FAILED|ERROR|RERUN) (\S.*)", "free")
    def ran_on_worker(self, word: str, node: str) -> None:
        self.begin()
        self.note(word, node.partition(" <- ")[0])

    @on(r"([\w./\\-]++::.*) (FAILED|ERROR|RERUN)(?: ++\[[ \d%/]+\])?", "free", cue="::")
    def ran(self, node: str, word: str) -> None:
        if self.has_begun and not self.has_ended:
            self.note(word, node.partition(" <- ")[0])

    @on(r"!!* .{0,40}?(?:Interrupt|stopping after|Exit|session-timeout).*")
    @on(r"INTERNALERROR> Traceback.*")
    def stop(self) -> None:
        self.was_stopped |= self.has_begun and not self.depth

    @on(rf"==* {_COUNTS}{_TOOK} =+")
    @on(rf"==* (no tests ran){_TOOK} =+")
    @on(rf"(no tests ran){_TOOK}")
    @on(rf"{_COUNTS}{_TOOK}")
    def summary(self, counts: str) -> None:
        failed = total(counts, "failed|errors?|subtests failed")
        if not _ONLY_COUNTS.fullmatch(counts):
            return
        if self.depth or (self.is_in_output and self.parts and not failed):
            self.depth = max(self.depth - 1, 0)
        elif total(counts, "passed|failed|skipped") or self._is_own_end(counts):
            self.begin()
            self.is_in_output = False
            self.end(total(counts, "passed|xpassed"), failed, total(counts, "skipped|xfailed"))

    def _is_own_end(self, counts: str) -> bool:
        is_running = self.has_begun and not self.has_ended
        return is_running and bool(re.search(r"error|deselected|warning|no tests|x[fp]a", counts))

    @on(r"==* (?:no|[\d/]+) tests? collected.* =+")
    def only_collected(self) -> None:
        if not self.depth and not self.parts:
            self.has_begun = False
            self.release()

    def accounts_for(self, failed: list[Case]) -> bool:
        return self.failed == sum(len(case.failures) for case in failed)

    def cases(self) -> Iterator[Case]:
        found: dict[str, Case] = {}
        # The report has a test's own failure before that of its teardown.
        for node, failure, output in sorted(
            self._failures(), key=lambda f: f[1].phase == "teardown"
        ):
            case = found.setdefault(node, _case(node))
            case.failures += (failure,)
            if len(case.failures) <= _ERRORS_SHOWN:
                case.output = f"{case.output}\n{output}".lstrip("\n")
        yield from found.values()
        for word, node in self.listed:
            if word == "RERUN" and node not in found and self.has_ended and not self.was_stopped:
                case = _case(node)
                case.outcome, case.attempts = "retried", 2
                yield case

    def _failures(self) -> Iterator[tuple[str, Failure, str]]:
        """A heading lacks the file, so it takes the next listed test of that name."""
        unread = {key: said for key, said in self.listed.items() if key[0] != "RERUN"}
        nodes: dict[tuple[str, str], list[str]] = defaultdict(list)
        for word, node in unread:
            nodes[word, _title(node)].append(node)
        headings = [_heading(part.title[0], nodes) for part in self.parts[::2]]
        # A plugin's tests, and one that killed its worker, have headings of another kind.
        headed = {heading[:2] for heading in headings}
        for key in [key for key in nodes if key not in headed]:
            nodes[key[0], ""] += nodes[key]
        fully_listed = {word for word, _ in unread} if "summary info" in self.section else ()
        for (word, title, phase), whole, trace in zip(
            headings, self.parts[::2], self.parts[1::2], strict=True
        ):
            text = _WORKER.sub("", trace.body)
            named = nodes.get((word, title), [])[:100]
            left = [node for node in named if (word, node) in unread] or named
            if not left and nodes[word, ""]:
                left = [nodes[word, ""].pop(0)]
            elif not left and word in fully_listed:
                continue  # a test printed it
            shown = (node for node in left if f"{node.partition('::')[0]}:" in text)
            node = next(shown, left[0] if left else _guess(title, text, phase))
            said = dedent("\n".join(re.findall(r"^E( .*|$)", text, re.MULTILINE))).strip()
            listed = unread.pop((word, node), "")
            yield node, Failure("", said or listed, text, phase), whole.text
        for (word, node), said in unread.items():
            phase = "" if word == "FAILED" else "setup" if "::" in node else "load"
            line = f"{word} {node} - {said}".removesuffix(" - ")
            yield node, Failure("", said, "", phase), line


def _heading(title: str, listed: Container[tuple[str, str]]) -> tuple[str, str, Phase]:
    """The word that the summary has for it, the test, and the phase."""
    if step := _STEP.fullmatch(title):
        return "ERROR", step[3], _PHASES[step[1] or step[2]]
    subtest = None if ("FAILED", title) in listed else _SUBTEST.fullmatch(title)
    return "FAILED", subtest[1] if subtest else title.removeprefix("[doctest] "), ""


def _title(node: str) -> str:
    """How a heading spells a test."""
    path, bracket, parameters = re.sub(r"@[^\[\]@/]++$", "", node).partition("[")
    file, _, names = path.replace("::()", "").partition("::")
    return (names.replace("::", ".") or file) + bracket + parameters


def _guess(title: str, trace: str, phase: Phase) -> str:
    """The test, where no list names it: its file is the first test file in its trace."""
    if phase == "load":
        return title
    files = _PLACE.findall(trace)
    file = next(filter(_TEST_FILE.search, files), files[0] if files else "")
    names, bracket, parameters = title.partition("[")
    return f"{portable(location(file))}::{names.replace('.', '::')}{bracket}{parameters}"


def _case(node: str) -> Case:
    path, bracket, parameters = node.partition("[")
    file, *names = path.replace("::()", "").split("::")
    *holders, name = re.sub(r"[/\\]", ".", file.removesuffix(".py")).lstrip("."), *names
    return Case(".".join(holders), without_group(name + bracket + parameters, "pytest"), "failed")
