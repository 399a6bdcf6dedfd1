"""pytest, named as in its JUnit XML."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from textwrap import dedent

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Part, Runner, total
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

    @on(r"(FAILED|ERROR|RERUN|SUBFAIL)(?:(?<=SUBFAIL).*?(?= \S+::))? (\S.*)", "held")
    def summarised(self, word: str, rest: str) -> None:
        if not self.depth and "summary info" in self.section and (node := _NODE.fullmatch(rest)):
            self.note(word.replace("SUBFAIL", "FAILED"), node[1], said=node[2] or "")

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
        errors = [failure for case in failed for failure in case.failures]
        return len(errors) == self.failed and all(error.phase != "load" for error in errors)

    def cases(self) -> Iterator[Case]:
        found: dict[str, Case] = {}
        for node, failure, output in self._failures():
            case = found.setdefault(node, _case(node))
            case.failures += (failure,)
            case.output = f"{case.output}\n{output}".lstrip("\n")
        yield from found.values()
        for word, node in self.listed:
            if word == "RERUN" and node not in found and self.has_ended and not self.was_stopped:
                case = _case(node)
                case.outcome, case.attempts = "retried", 2
                yield case

    def _failures(self) -> Iterator[tuple[str, Failure, str]]:
        """A heading lacks the file, so it takes the next listed test of that name."""
        nodes: dict[tuple[str, str], list[str]] = defaultdict(list)
        for word, node in self.listed:
            nodes[word, _title(node)].append(node)
        unread = {key: said for key, said in self.listed.items() if key[0] != "RERUN"}
        for whole, trace in zip(self.parts[::2], self.parts[1::2], strict=True):
            step = _STEP.fullmatch(title := whole.title[0])
            word, title = ("ERROR", step[3]) if step else ("FAILED", title)
            title = title.removeprefix("[doctest] ")
            if (word, title) not in nodes and (subtest := _SUBTEST.fullmatch(title)):
                title = subtest[1]
            phase = _PHASES[step[1] or step[2]] if step else ""
            named = nodes.get((word, title), [])[:100]
            left = [node for node in named if (word, node) in unread] or named
            text = _WORKER.sub("", trace.body)
            shown = (node for node in left if f"{node.partition('::')[0]}:" in text)
            node = next(shown, left[0] if left else "") or _guess(title, trace, phase)
            said = dedent("\n".join(re.findall(r"^E( .*|$)", text, re.MULTILINE))).strip()
            listed = unread.pop((word, node), "")
            yield node, Failure("", said or listed, text, phase), whole.text
        for (word, node), said in unread.items():
            phase = "" if word == "FAILED" else "setup" if "::" in node else "load"
            line = f"{word} {node} - {said}".removesuffix(" - ")
            yield node, Failure("", said, "", phase), line


def _title(node: str) -> str:
    """How a heading spells a test."""
    path, bracket, parameters = re.sub(r"@[^\[\]@/]++$", "", node).partition("[")
    file, _, names = path.replace("::()", "").partition("::")
    return (names.replace("::", ".") or file) + bracket + parameters


def _guess(title: str, trace: Part, phase: Phase) -> str:
    """The test, where no list names it: its file is the first test file in its trace."""
    if phase == "load":
        return title
    files = _PLACE.findall(trace.body)
    file = next(filter(_TEST_FILE.search, files), files[0] if files else "")
    names, bracket, parameters = title.partition("[")
    return f"{portable(location(file))}::{names.replace('.', '::')}{bracket}{parameters}"


def _case(node: str) -> Case:
    path, bracket, parameters = node.partition("[")
    file, *names = path.replace("::()", "").split("::")
    *holders, name = re.sub(r"[/\\]", ".", file.removesuffix(".py")).lstrip("."), *names
    return Case(".".join(holders), without_group(name + bracket + parameters, "pytest"), "failed")
