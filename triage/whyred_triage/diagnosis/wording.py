"""Wording that all ecosystems share, because it comes from systems, databases or habit."""

from __future__ import annotations

from whyred_triage.diagnosis.ecosystem import CueTable

TYPES = CueTable(
    assertion=r"Assert(?:ion)?\w*(?:Error|Exception|Failure)|Expectation\w*(?:Error|Exception)",
    timeout=r"(?<!Invalid)Time[d]?[Oo]ut(?:Error|Exception|Expired|Exceeded)?$",
    wait=r"(?:Wait|Poll(?:ing)?|Condition)Time[d]?[Oo]ut",
    early=r"StaleElement|ElementNotInteractable|ElementClickIntercepted",
    outage=r"ConnectionRefused|ServiceUnavailable|BadGateway|GatewayTime[Oo]ut|UnknownHost",
    network=r"Connect(?:ion)?(?:Reset|Aborted|Timeout)|(?:^|\.|::)ConnectionError$|TooManyRequests",
    crash=r"OutOfMemory",
    race=r"Deadlock|OptimisticLock|ConcurrentModification|Concurrency(?:Error|Exception)",
    order=r"AlreadyExists|DuplicateKey",
)

_DURATION = r"\d[\d.,]* ?(?:[mµn]?s\b|sec|millis|min)"
_GAVE_UP = (
    r"time(?:d ?)?out.{0,40} waiting (?:for|on|until)|(?:gave|giving) up (?:waiting|polling)"
    r"|condition .{0,60}(?:not|never) (?:been )?(?:met|satisfied|fulfilled|true|reached)"
    r"|wait timed out|after waiting|(?:gave|giving) up after \d"
    r"|never (?:became|appeared|arrived|finished|completed|happened|reached|fired)"
    rf"|(?:\bnot|n't|\bnever|\bno|\bstill|failed to) .{{0,80}}(?:within|after) {_DURATION}"
    r"|\b(?:still|never|(?<!could )not) .{0,80}after \d+ (?:attempts|tries|polls|checks)"
    rf"|(?:\bnot|n't) .{{0,60}} in (?:time\b|{_DURATION})|waited (?:for )?{_DURATION}"
)
_GATEWAY = (
    r"(?:status(?:[ _]?code)?|http(?:/[\d.]+| error)?|response(?: code)?|responded(?: with)?"
    r"|returned|answered|failed with)(?: was| is| of)?[ :=(]{1,3}50[234]\b|\b50[234] server error"
    r"|service (?:temporarily )?unavailable|bad gateway|gateway time-?out"
)

#: For the message of an error that is no assertion.
ERRORS = CueTable(
    wait=_GAVE_UP,
    timeout=r"timed[ -]out|deadline[ _]exceeded|(?:^|: )timeout(?:$|:| after| expired)"
    r"|timeout (?:of .{1,20})?(?:was )?(?:exceeded|reached|expired)|exceeded (?:the )?time"
    r"|time limit exceeded"
    r"|(?:i/o|read|request|statement|network|connection|due to) timeout(?:$|[^\w ]| after)",
    outage=r"connection refused|econnrefused|actively refused|enotfound|eai_again|no such host"
    r"|name or service not known|failure in name resolution|nodename nor servname"
    r"|getaddrinfo|could not (?:resolve|translate) host|no route to host|e(?:host|net)unreach"
    r"|(?:network|host) is unreachable|(?:could not|couldn't|can't|cannot|failed to|unable to) "
    rf"connect to|code = unavailable|{_GATEWAY}",
    network=r"connection (?:was )?(?:reset|aborted|timed out|closed by|terminated|forcibly)"
    r"|econnreset|etimedout|broken pipe|\bepipe\b|connect timed out|dial tcp|tls handshake"
    r"|certificate (?:verify failed|has expired|signed by unknown)|self.signed certificate"
    r"|too many requests|status(?: code)?:? 429|closed (?:the )?connection|lost connection",
    crash=r"no space left|enospc|disk (?:is full|full|quota)|not enough space on the disk"
    r"|out of memory|cannot allocate memory|enomem|too many open files|\bemfile\b|oomkilled"
    r"|can't start new thread"
    r"|segmentation (?:fault|violation)|segfault|core dumped|\bsig(?:segv|kill|abrt|bus|ill)\b"
    r"|signal: (?:killed|abort)|exit(?:ed)?(?: with)? (?:error )?(?:code|status):? "
    r"(?:13[479]|-9|-11)\b",
    race=r"deadlock(?:ed)?\b|data race|race (?:detected|condition)"
    r"|(?:database|table) is locked|sqlite_busy"
    r"|could not serialize access|lock wait timeout|(?:could not|failed to|unable to) (?:obtain"
    r"|acquire) (?:the |a )?lock|concurrent(?:ly)? (?:modif|update|access|map)|optimistic lock"
    r"|write conflict|version conflict|(?:used|modified|locked|updated) by another|\bebusy\b"
    r"|text file busy|resource busy|lock is (?:already )?held|modified concurrently|lost update",
    order=r"already (?:exists?|in use|registered|initiali[sz]ed|been taken|bound|started|running)"
    r"|eexist|eaddrinuse|file exists|duplicate (?:key|entry)|unique (?:constraint|index)"
    r"|primary key violation|directory (?:is )?not empty|enotempty|only one usage of each socket"
    r"|(?:earlier|previous|another) test|left ?over from",
    early=r"stale element",
)

#: For what a test's author wrote in an assertion, which often names what should not happen.
ASSERTIONS = CueTable(
    wait=rf"{_GAVE_UP}|^timed out|timed out after",
    race=r"data race|race detected|lost update",
    order=r"(?:earlier|previous|another) test|left ?over|leaked from",
)

#: Where a message quotes another error, as in `(Caused by NewConnectionError("…"))`.
NESTED = r"\b\w*(?:Error|Exception) ?[({]"
#: A connection that ended early, in words that need not mean the network.
LOST = (
    r"unexpected (?:eof|end of stream)|premature(?:ly)? (?:end|eof|close)|ended prematurely"
    r"|end of file reached|incomplete (?:chunked )?(?:read|message)|empty reply from server"
    r"|stream (?:has been )?aborted|connection (?:is |was |already |has been )*(?:closed|lost)"
    r"|terminating connection|server has gone away|is (?:shutting down|starting up)"
    r"|error: (?:aborted|terminated)$"
)
#: The other side answered, and so is not down.
ANSWERED = r"certificate|x509|too ?many ?requests|status(?: code)?:? 429"
#: In a timeout's type, message or innermost frame: it was a request that waited.
CLIENT = r"socket|http|urllib|axios|grpc|(?:read|request|headers|i/o) ?time|\btcp\b"
#: A host's name. An address or `localhost` may be any service, so neither is one.
HOST = (
    r"(?:://(?:[^\s/@]*@)?|host='|server at \"|ENOTFOUND |EAI_AGAIN |lookup |connection to )"
    r"(?!localhost|server\b)([a-z][\w-]*(?:\.[\w-]+)*)(?=[:/'\"]|$| on | timed)"
)
#: Something that tests share was broken before this test came to use it.
AFTERMATH = (
    r"transaction (?:is|has been|was) (?:already )?(?:aborted|rolled back)|rollback-only"
    r"|error occurred in the current transaction|(?:previous|earlier) (?:exception|error|failure)"
    r"|poisonerror|poisoned|failure threshold|could not initialize class|invalid session id"
    r"|browser has (?:been closed|disconnected)|process pool is not usable"
)

#: Helpers that poll, by their names. Tests of such helpers are not among them.
FRAMES = CueTable(
    wait=r"\A(?![Tt]est)(?:[\w$]+[.#])*_?(?i:wait_?(?:for|until)\w*|(?:assert_?)?eventually\w*"
    r"|poll_?(?:until|for)\w*|(?:retry|block|await|spin)_?until\w*|await_?condition) "
)
#: Names that products use too. They count only around a timeout or a failed check.
OWN_FRAMES = CueTable(wait=r"\A(?:[\w$]+[.#])*_?(?:a?wait|poll|until)(?:[_A-Z]\w*)? ")

MISSING = (
    r"(?P<library>[\w.+-]{1,80}): cannot open shared object file",
    r"Library not loaded: (?P<library>\S+)",
    r"command not found: (?P<binary>[\w.+-]+)",
    r"(?P<binary>[\w.+-]{1,80}): command not found",
    r"sh: (?:line )?\d+: (?P<binary>[\w./+-]+): not found",
    r"'(?P<binary>[\w.+-]+)' is not recognized as an internal",
    r"env: \W?(?P<binary>[\w.+-]+)\W?: No such file",
    r"'(?P<binary>[\w.+-]+)' executable needs to be in PATH",
)
#: One of these is in every message that `MISSING` can match, and is far cheaper to look for.
MISSING_HINTS = ("shared object", "not loaded", "not found", "not recognized", "env: ", "PATH")

#: Bazel stopped the process at its time limit, whatever that went on to print.
STOPPED = r"-- Test timed out at [^\n]{1,40} --"
#: The same, at the start of a log. In one expression, the two are many times slower to find.
STOPPED_BY_ALARM = "exited with error code 142\n"

#: A message that says only that some process failed.
EXIT_CODE = (
    r"(?:(?:the |child |sub)?(?:process|command|script|test|task|job|step) )?(?:failed|completed"
    r"|finished|exited|returned|error)?[ :,]*(?:with )?(?:non-?zero )?(?:exit|error|return)? ?"
    r"(?:code|status|value)[ :=]*-?\d+\.?"
)
#: A message that says only that the test failed.
SAYS_NOTHING = (
    r"(?:(?:the )?(?:test|tests|test case|subtests?|step) )?(?:fail|failed|failure|error)?[.!]?"
    r"|unknown(?: error| failure)?|\{\}|null|undefined|none|no (?:failure )?message.*"
)
