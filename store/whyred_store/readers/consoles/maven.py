"""Maven's Surefire and Failsafe, named as in their XML. One start is one `mvn`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from whyred_store.readers.consoles.marks import on
from whyred_store.readers.consoles.scanning import Runner
from whyred_store.readers.report import hook_phase
from whyred_store.records import Case, Failure, split

#: Maven's level, after a time or a thread if it logs those. GitHub shows `[ERROR]` as `Error:`.
_LEVEL = r"(?:(?:[\d\[][^\[\n]{0,40}+)?\[[A-Z]{4,7}\] ++|Error: ++|Warning: ++|)"
_TRACE_END = r"\[(?:INFO|ERROR|WARN\w*)\]|Running \S+$|Results ?:|Tests run: |.* <<< "
_CRASH = r"The forked VM terminated|(?:error|timeout) in the fork"
THROWN = re.compile(r"^((?:[a-z]\w*+\.)++[A-Z][\w$]*+)(?::|$)", re.MULTILINE)
_LAST_FRAME = re.compile(r"(?s:.*)\n[ \t]++(?:at \S.*\)|\.\.\. \d+ more)")
_METHOD_FIRST = re.compile(r"(.+)\(((?:[\w$]++\.)*+[A-Z][\w$]*+)\)")
_CLASS_FIRST = re.compile(r"((?:[a-z_]\w*+\.)*+[A-Z][\w$]*+)(?:\.(.+))?")
_LISTED = re.compile(r"^(?:\[\w+\] |Failed tests: )?  (?! |Run \d)(\S.*)", re.MULTILINE)
_ENTRY = re.compile(r"([^\s(]++\([\w.$]++\))(?:: |$)|([A-Z][\w$]*+)(?:>[\w$]++)?(\.[^\s:>]++)\S* ?")


def java_case(classname: str, name: str, traces: list[str], output: str) -> Case:
    """A failed test of any JVM runner. What follows a trace's last frame is not part of it."""
    failures = []
    for text in traces:
        trace = framed[0] if (framed := _LAST_FRAME.match(text)) else text
        thrown = THROWN.match(trace)
        message = re.split(r"\n[ \t]++at ", trace[thrown.end() if thrown else 0 :], maxsplit=1)[0]
        kind = thrown[1] if thrown else ""
        failures.append(Failure(kind, message.strip(), trace, hook_phase(name)))
    return Case(classname, name, "failed", failures=tuple(failures), output=output)


class Maven(Runner):
    name = "junit"
    suite = ""
    is_in_module = False

    @on(rf"{_LEVEL} ?T E S T S", cue="T E S T S")
    def start(self) -> None:
        self.begin()
        self.is_in_module = True

    @on(r"(.*) <<< (?:FAILURE|ERROR)!(?: --? in (.+))?", cue=" <<< ")
    def heading(self, line: str, suite: str) -> None:
        title, elapsed, _ = re.sub(f"^{_LEVEL}", "", line).partition(" Time elapsed: ")
        if not elapsed:
            return
        self.start()
        if "Tests run: " in title:
            running = self.log.before().rpartition("Running ")[2] if not suite else ""
            self.suite = suite or running.partition("\n")[0]
        else:
            self.record(*_split(title.removesuffix("--").strip(), self.suite), until=_TRACE_END)

    @on(r"(Failed tests):(?:  .*)?")
    @on(r"(Tests in error):")
    @on(r"(Flaked tests):")
    @on(r"\[ERROR\] (Failures|Errors):")
    @on(rf"{_LEVEL}(Flakes):", cue="Flakes:")
    def results(self, kind: str) -> None:
        if self.is_in_module:
            self.record(kind, until=rf"{_LEVEL}Tests run: ")

    @on(
        rf"{_LEVEL}Tests run: (\d{{1,9}}), Failures: (\d{{1,9}}), Errors: (\d{{1,9}}),"
        r" Skipped: (\d{1,9})(?:, Flakes: \d+)?",
        cue="Tests run: ",
    )
    def totals(self, *counts: str) -> None:
        self.begin()
        ran, failures, errors, skipped = map(int, counts)
        self.count(ran - failures - errors - skipped, failures + errors, skipped)
        self.is_in_module = False

    @on(rf"{_LEVEL}BUILD (?:SUCCESS|FAILURE)()", cue="BUILD ")
    @on(r"\[ERROR\] Failed to execute goal (.*)")
    def build_ended(self, goal: str) -> None:
        if self.has_begun:
            # With -q there is only the second line, and nothing says which modules were left.
            is_quiet = bool(goal) and not self.has_ended
            self.was_stopped |= self.is_in_module or is_quiet or bool(re.search(_CRASH, goal))
            self.end()

    @on(rf"{_LEVEL}.*\. ?SKIPPED", cue="SKIPPED")
    @on(r"\[INFO\] .{40,} SKIPPED", cue="SKIPPED")
    @on(rf"{_LEVEL}.*?(?:{_CRASH}).*", cue=" fork")
    def stop(self) -> None:
        self.was_stopped |= self.has_begun

    def cases(self) -> Iterator[Case]:
        lists = [part for part in self.parts if len(part.title) == 1]
        flaky = "\n".join(part.text for part in lists if part.title[0].startswith("Flake"))
        flaky_names = set(re.findall(r"^(?:\[\w+\] +|Warning: +)?(\S+)", flaky, re.MULTILINE))
        headed = [part for part in self.parts if len(part.title) == 2]
        for parts in split(headed, lambda part: part.title):
            owner, name = parts[0].title
            output = "\n\n".join(part.text for part in parts)
            case = java_case(owner, name, [part.body for part in parts], output)
            if flaky_names & {f"{owner}.{name}", f"{owner}.{name}({owner})", f"{name}({owner})"}:
                case.outcome, case.attempts = "retried", len(parts) + 1
            yield case
        # Where Surefire writes the traces to files, its closing lists are all that there is.
        for part in () if headed else lists:
            for line in () if part.title[0].startswith("Flake") else _LISTED.findall(part.text):
                if entry := _ENTRY.match(line):
                    owner, name = _split(entry[1] or entry[2] + entry[3], "")
                    yield java_case(owner, name, [line[entry.end() :]], line)

    def accounts_for(self, failed: list[Case]) -> bool:
        return self.failed in (len(failed), sum(len(case.failures) for case in failed))


def _split(title: str, suite: str) -> tuple[str, str]:
    """The class and the method, from each version's way to spell them."""
    if suite and title.startswith(f"{suite}."):
        return suite, title[len(suite) + 1 :]
    if (old := _METHOD_FIRST.fullmatch(title)) and ("." in old[2] or old[2] == suite or not suite):
        return old[2], old[1]
    if (new := _CLASS_FIRST.fullmatch(title)) and ("." in title or title == suite):
        return new[1], new[2] or ""
    return suite, title
