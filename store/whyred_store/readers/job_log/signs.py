"""General signs of failure, in the output of any tool."""

from __future__ import annotations

import re

#: In lower case, finds most lines that state an error, and few that only name a test.
CLUE = re.compile(
    r"(?:error|fail(?:ed|ure)?|fatal|panic|exception|traceback|not ok|not found|denied|no space"
    r"|segmentation)(?![\w./-])"
)
#: A file and a line in it, as compilers, linters and traces print them.
PLACE = re.compile(
    r"(?<![\w./\\@+-])((?:[A-Z]:)?[\w./\\@+-]{1,300}\.[A-Za-z]\w{0,6})"
    r"(?::\[?|\(|\", line | line )(\d{1,7})\b"
)
#: Whatever fails after one of these fails because of it.
FATAL = re.compile(
    r"No space left on device|\bENOSPC\b|\bOutOfMemoryError|heap out of memory"
    r"|Segmentation fault(?: \(core|:? ?\d*$)|ERROR: \w+Sanitizer: "
)
_STATES_AN_ERROR = re.compile(
    r"^\W{0,12}(?:\w+\W{1,3})?(?i:error|fatal|panic|failure)\b ?(?:\[\w+\]|[A-Z]+\d+)?[:\]!]"
    r"|^(?:\[(?:ERROR|error)\]|ERROR\b|E: |e: |##\[error\]|Traceback \(most|Exception in thread)"
    r"|[:)\]] (?:fatal )?(?:error|Error)(?: [A-Z]*\d+)?\b ?[:\[]|^\s*\d+:\d+\s+error\s"
    r"|^\W{0,8}[\w.$]*[a-z](?:Error|Exception)(?:: |$|\) )|^\*\* \(|^\s*(?:not ok \d|[✗✘✖×❌●] )"
    r"|\b(?:FAIL(?:ED|URE)?|ERROR)\b|\[-\] |^\s*\d+\) \S|^Killed"
    rf"|command not found|No such file or directory|Permission denied|{FATAL.pattern}"
)
_COMPLAINS = re.compile(
    r"(?i)(?<![\w/.-])(?:errors?|fail(?:ed|s|ure|ures|ing)?|fatal|cannot|can't|could not|couldn't"
    r"|unable to|not found|timed out|denied|undefined|illegal|invalid|unexpected|expected)"
    r"(?![\w/=-]|\.\w)"
)
_HARMLESS = re.compile(
    r"(?i)^\W{0,8}(?:ok|pass(?:ed)?|warn(?:ing)?|debug|download\w*|compiling|npm warn)\b|[✓✔√]"
    r"|\.\.\. ?ok$|\bPASSED\b|\b0 (?:errors?|fail\w*)|(?:errors?|fail\w*)[:=] ?0\b|\(ignored\)"
    r"|\bwarning\b"
)
#: A check that passed, or a shell's own echo under `set -x`.
IDLE = re.compile(
    r"^\s*(?:[✓✔√] |\[\+\] |ok \d+ )|(?:\.\.\.|:) ?(?:[\d.]+ ms )?(?:ok|OK|yes|done)$"
    r"|^\++ ?(?:set|local|echo|shift|test|export|cd|return|:|\[+) "
)
#: What build tools say after any failure. It shows that there was one, and never why.
AFTERWORD = re.compile(
    r"^(?:npm (?:ERR!|error)\s*(?:$|code ELIFE|errno|Exit status|Failed at|This is |A complete log"
    r"|Test failed|Lifecycle|path |command |workspace|location|\S+@\S+ \S+: `|\S+debug.*\.log)"
    r"|\W*ELIFECYCLE|error Command failed with exit code|info Visit https://yarn"
    r"|g?make(?:\[\d+\])?: (?:\*\*\* .*Error \d|Leaving|\*\*\* Waiting)|ninja: build stopped"
    r"|\[(?:ERROR|INFO)\] *(?:$|-> \[Help|To see the full|Re-run Maven|For more information"
    r"|\[Help \d|After correcting| +mvn |BUILD FAILURE)|BUILD FAILED|FAILURE: Build failed"
    r"|> Run with --|> Get more help|\* (?:Try|Get more help)|##\[error\]Process completed"
    r"|The command \".*\" (?:failed and )?exited with|ERROR: Job failed: (?:exit|command term)"
    r"|Finished: (?:FAILURE|UNSTABLE)|Build step '.*' (?:marked|changed)"
    r"|ERROR: script returned exit"
    r"|.{0,9}Done\. Your build exited|Your build has been stopped|\W*Error: The command exited)"
)
ENDS_WELL = re.compile(
    r"(?im)\b[1-9]\d* (?:passed|passing)\b|^OK\b|BUILD SUCCESS|^ok\s+\S+\s|\b0 failures\b"
    r"|100% tests passed|^Ran all test suites"
)
#: A test runner's closing count, and the rest of its line.
SUMMARY = re.compile(
    r"(?im)(?:\b\d+ (?:passed|passing|failed|failing|failures?)\b|Tests run: \d).*"
)
#: Each kind of failure that is no test, by what its log says. The first to match wins.
KINDS = {
    "out of disk": r"(?i)no space left on device|\bENOSPC\b|disk quota exceeded|not enough space",
    "out of memory": r"(?i)out of memory|\b(?:OutOf)?MemoryError|OOMKilled"
    r"|cannot allocate memory",
    "timed out": r"(?i)has timed out after|exceeded the maximum (?:execution )?time"
    r"|no output has been received|execution took longer than|timeout has been exceeded",
    "killed": r"(?m)(?:^|\d )Killed\b|(?:exit code|exited with(?: status)?) (?:137|143)\b|SIGKILL"
    r"|signal: killed|received a shutdown signal|lost communication with the server",
    "cancelled": r"(?i)operation was cancell?ed|Job failed: cancell?ed|Finished: ABORTED"
    r"|command was interrupted",
    "checkout": r"(?i)error (?:cloning|fetching) remote repo|fatal: (?:repository|could not read"
    r"|couldn't find remote|unable to access|reference is not a tree|remote branch)",
    "install": r"(?i)could not (?:resolve dependenc|resolve all|find a version|find artifact)"
    r"|no matching (?:distribution|version)|ResolutionImpossible"
    r"|\bE(?:RESOLVE|TARGET|404|INTEGRITY)\b"
    r"|unable to locate package|ERR_PNPM_|failed to (?:fetch|download|select a version|build wheel)"
    r"|could not be resolved|lock ?file (?:needs|is not up)|`npm ci` can only",
    "lint": r"(?i)\b(?:eslint|prettier|flake8|ruff|pylint|clippy|rubocop|checkstyle|spotless"
    r"|golangci|gofmt|rustfmt|mypy|\w*lint)\b|would (?:be )?reformat|✖ \d+ problems?"
    r"|\.py:\d+:\d+: [A-Z]{1,3}\d{3}|Found \d+ errors? in \d+ files? \(checked",
    "compile": r"(?i)compil(?:ation|e\w*) (?:error|fail)|could not compile|error\[E\d+\]"
    r"|error (?:TS|CS|C)\d{4}|:\d+(?::\d+)?: (?:fatal )?error:|\.go:\d+:\d+: |undefined reference",
}
#: These can strike a job whatever it was doing.
MISHAPS = ("out of disk", "out of memory", "timed out", "killed", "cancelled")
STRONG = 2


def weight(line: str) -> int:
    """STRONG if the line states an error, 1 if it may tell of one, and else 0."""
    line = line[:500]
    if AFTERWORD.match(line):
        return 0
    if _STATES_AN_ERROR.search(line):
        return 0 if _HARMLESS.match(line) or line.endswith(("(ignored)", "ok")) else STRONG
    return int(bool(_COMPLAINS.search(line) or PLACE.match(line)) and not _HARMLESS.search(line))


def is_failure(line: str) -> bool:
    return weight(line) == STRONG or bool(AFTERWORD.match(line))


def is_grave(line: str) -> bool:
    """An error of its own, and no tool's way of saying that something before it failed."""
    is_own = FATAL.search(line) or PLACE.search(line) or line.startswith("Traceback (most")
    return bool(is_own) and weight(line) == STRONG


def kind_of(text: str) -> str:
    return next((kind for kind, sign in KINDS.items() if re.search(sign, text)), "")
