"""JUnit, TestNG and their kin, in Java, Kotlin, Groovy and Scala."""

from __future__ import annotations

import re
from functools import lru_cache

from whyred_store.records import Case, Failure, Phase
from whyred_triage.diagnosis.ecosystem import CueTable, Ecosystem, Log, Raised, split_head
from whyred_triage.diagnosis.model import Frame

_CAUSE = re.compile(r"\nCaused by: ")
_SUPPRESSED = re.compile(r"\n[ \t]{1,8}Suppressed: ")
_FRAME = re.compile(r"at (?:[^\s(/]*/){0,2}([\w$.]+)\.([^.(]+)\(([^:)]*)(?::(\d{1,9}))?\)")
_TYPE = re.compile(r"(?<![\w.])(?:[a-z]\w*\.)+[A-Z][\w$]*(?=$|\n)")
_RUNTIME = re.compile(
    r"(?:java|javax|jakarta|jdk|sun|com\.sun|kotlinx?|scala|groovy|junit|worker|reactor|okhttp3"
    r"|okio|retrofit2|feign|android|androidx|spock|akka|io\.(?:kotest|mockk|cucumber|netty)"
    r"|org\.(?:junit|opentest4j|testng|gradle|assertj|hamcrest|mockito|awaitility|spockframework"
    r"|springframework|hibernate|codehaus|openqa|scalatest|apache\.maven))\."
)
_GENERATED = re.compile(r"\$\$|\$Proxy|\$MockitoMock")
_PUBLISHED = re.compile(r"(?:com|org|net|io|dev)\.")
#: Under these, the third part of a package names the project.
_HOSTS = ("org.apache.", "org.eclipse.", "com.google.", "com.github.", "io.github.")
_WHOLE_CLASS = ("initializationError", "classMethod")


def _read(failure: Failure, case: Case) -> Log:
    home = _home(case.classname)
    home = home if home in failure.trace else ""
    chain = [_read_error(text, home) for text in _CAUSE.split(failure.trace)]
    first = chain[0]
    if not first.type and not first.message:
        first.type, first.message = split_head(failure.message)
    if first.name == "MultipleFailuresError":  # its message goes on to list them
        kind, message = split_head(first.message.partition("\n")[2].strip().partition("\n\t")[0])
        chain.append(Raised(kind or first.type, message))
    phase: Phase = "setup" if case.name in _WHOLE_CLASS else ""
    return Log(chain, phase, "testng" if "at org.testng." in failure.trace else "junit")


def _home(classname: str) -> str:
    """The packages that the project's own classes are under, going by the test's."""
    packages = classname.split(".")[:-1]
    return "".join(f"{name}." for name in packages[: 3 if classname.startswith(_HOSTS) else 2])


def _read_error(text: str, home: str) -> Raised:
    text, *suppressed = _SUPPRESSED.split(text, maxsplit=2)
    lines = text.split("\n")
    # A message may hold a thread dump, so the stack is the last unbroken run of frames.
    frames: list[Frame] = []
    end = len(lines)
    for index in range(len(lines) - 1, -1, -1):
        line = lines[index].strip()
        if line.startswith("at ") and (frame := _frame(line[:500], home)):
            frames.append(frame)
            end = index
        elif line.startswith("... ") and line.endswith((" more", " omitted")):
            end = index
        elif frames and not line.startswith(("at ", "...", "[")):
            break
    said = "\n".join(lines[:end]).strip()
    # Some errors print a code before their type.
    typed = _TYPE.search(said.partition(":")[0][:300])
    kind, message = split_head(said[typed.start() :], certain=True) if typed else split_head(said)
    # A time limit and `assertAll` keep the test's own frames in a suppressed error.
    if suppressed and all(frame.library for frame in frames):
        frames += _read_error(suppressed[0], home).frames
    return Raised(kind, message, frames)


@lru_cache(maxsize=4096)
def _frame(line: str, home: str) -> Frame | None:
    found = _FRAME.match(line)
    if not found:
        return None
    owner, method, file, number = found.groups()
    package, _, name = owner.rpartition(".")
    foreign = _RUNTIME.match(owner) or (home and _PUBLISHED.match(owner))
    library = bool(_GENERATED.search(owner) or (foreign and not (home and owner.startswith(home))))
    file = file if "." in file else f"{name.partition('$')[0]}.java"
    path = f"{package.replace('.', '/')}/{file}".lstrip("/")
    return Frame(path, int(number) if number else None, f"{name}.{method}", library=library)


ECOSYSTEM = Ecosystem(
    read=_read,
    types=CueTable(
        assertion=r"ComparisonFailure$|MultipleFailuresError$|\.mockito\.exceptions\.verification\."
        r"|(?:ConditionNotSatisfied|SpockComparison)\w+$|TestFailedException$|testng\.TestExc",
        bug=r"\.(?:NullPointer|ClassCast|NumberFormat|\w*IndexOutOfBounds|Arithmetic"
        r"|FileNotFound|NoSuchFile)Exception$",
        limit=r"\.(?:TestTimedOutException|ThreadTimeoutException)$",
        wait=r"awaitility\.|selenium\.TimeoutException$",
        timeout=r"\.TimeoutCancellationException$",
        outage=r"\.(?:\w*ConnectException|NoRouteToHostException|UnresolvedAddressException)$",
        network=r"\.(?:SocketException|SSL\w*Exception|NoHttpResponseException)$",
        crash=r"\.(?:SurefireBooterForkException|InternalError)$",
        race=r"\.(?:IllegalMonitorState|OverlappingFileLock|CannotAcquireLock|StaleObjectState"
        r"|PessimisticLock\w*|BrokenBarrier)Exception$",
        order=r"\.(?:BindException|DirectoryNotEmptyException|EntityExistsException)$",
        setup=r"\.(?:ExceptionInInitializerError|NoClassDefFoundError|UnsupportedClassVersionError"
        r"|ParameterResolutionException|BeanCreationException|ContainerLaunchException)$",
    ),
    wording=CueTable(
        crash=r"forked vm terminated|crashed tests|gradle test executor.{0,20} finished with non",
        setup=r"failed to load applicationcontext|could not find a valid docker environment",
        order=r"static mocking is already registered|has already been set|already been registered",
    ),
    layout=CueTable(
        limit=r"\A(?:execution (?:exceeded timeout of|timed out after)|test timed out after) \d"
        r"|\A[\w$]+\([\w., ]*\) timed out after \d|\A.* ==> execution (?:exceeded|timed out)",
    ),
    frames=CueTable(
        setup=r"\.(?:invokeBefore(?:Each|All)Methods|interceptBefore(?:Each|All)Method"
        r"|invokeBefore(?:Each|All)Callbacks|invokeTestClassConstructor) org/junit/"
        r"|\.invokeConfigurationMethod org/testng/|(?:Tests?|IT)\.(?:set[uU]p\w*|before[A-Z]\w*) "
        r"|^Test\w+\.(?:set[uU]p|init) |^RunBefores\.invokeMethod ",
        teardown=r"\.(?:invokeAfter(?:Each|All)Methods|interceptAfter(?:Each|All)Method) org/junit/"
        r"|(?:Tests?|IT|^Test\w+)\.(?:tear[dD]own\w*|after(?:Each|All|Class)) "
        r"|^RunAfters\.invokeMethod ",
        expiry=r"^(?:CompletableFuture|FutureTask)\.(?:get|timedGet) java/",
    ),
    comparisons=(
        r"[Ee]xpected: ?(?:[\w.$@]*)<(?P<expected>.*?)> but was: ?(?:[\w.$@]*)<(?P<actual>.*?)>?$",
        r"expected \[(?P<expected>.*?)\] but found \[(?P<actual>.*)\]",
        r"^ *[Ee]xpected: (?P<expected>.*)\n *but(?:: was| was:|:) (?P<actual>.*)",
        r"^Expecting(?: actual)?:?\n *(?P<actual>.*)\n(?P<verb>.*)(?:\n *(?P<expected>.*))?",
        r"(?P<verb>Expected \S+ to be thrown, but nothing|Unexpected exception type thrown).*",
    ),
    missing=(
        r"^ClassNotFoundException: (?P<module>[\w.$]+)",
        r"^NoClassDefFoundError: (?P<module>[\w/$]+)$",
        r"Cannot run program \"(?P<binary>[^\"]+)\".*error[=:] ?2\b",
        r"^UnsatisfiedLinkError: no (?P<library>\S+) in",
    ),
)
