"""Making untrusted text safe to store and show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from string import ascii_letters, digits

from whyred_store.words import Words

REDACTED = "[REDACTED]"

_ESCAPES = (
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"
    r"|\x1b[()*+][0-9A-Za-z]|\x1b[78=>cM]"
    # XML cannot hold ESC, so pytest, Surefire and others write a stand-in before a colour code.
    r"|(?:#x1B|&amp#27;|\ufffd|\u241b)\[[0-9;]*+[mK]"
)
_CONTROLS = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufeff\ufffe\uffff]"
)
_PLAIN = bytes([9, 10, *range(32, 127)])


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def clean(text: str) -> str:
    """Drop terminal escapes, control codes and direction overrides. Newlines and tabs stay."""
    is_plain = text.isascii() and not text.encode().translate(None, _PLAIN)
    if is_plain and "#x1B" not in text and "#27;" not in text:
        return text
    text = _compiled(_ESCAPES).sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    return _compiled(_CONTROLS).sub("", text)


# Each rule is (words of which the text must hold one, pattern). What is in the group `secret` goes.
_START = r"(?<![A-Za-z0-9_-])"
_SHAPES = (
    (
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?P<secret>(?:[\w\s+/=\\:,'\"]|-(?!----))++)",
    ),
    (("://",), r"://[^\s/:@'\"]{0,256}+:(?P<secret>[^\s/'\"]{1,256})@"),
    (("://",), r"https?://(?P<secret>[\w-]{20,256}+)@"),
    (("hooks.slack",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    (("eyJ",), _START + r"(?P<secret>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)"),
    (("AKIA", "ASIA"), r"\b(?P<secret>A[KS]IA[A-Z0-9]{16})\b"),
    (("AIza",), r"\b(?P<secret>AIza[\w-]{35})"),
    (("SG.",), r"\b(?P<secret>SG\.[\w-]{22}\.[\w-]{43})"),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_", "lin_api_", "bkua_", "whsec_"),
        r"\b(?P<secret>(?:gh[pousr]|npm|hf|lin_api|bkua|whsec)_[A-Za-z0-9]{20,})",
    ),
    (("k_live_", "k_test_"), r"\b(?P<secret>[sr]k_(?:live|test)_[A-Za-z0-9]{10,})"),
    (
        ("github_pat_", "glpat-", "xox", "pypi-AgE", "ATATT", "sk-ant-", "sk-proj-"),
        r"\b(?P<secret>(?:github_pat_|glpat-|xox[abeprs]-|pypi-AgE|ATATT|sk-ant-|sk-proj-)"
        r"[\w=-]{16,})",
    ),
    (("sk-",), r"\b(?P<secret>sk-[A-Za-z0-9]{32,})"),
)

#: Secrets that only their place gives away, in the form of `_SHAPES`.
_GAP = r"(?:[ =]|[\"'], ?[\"'])[\"']?"
_PLACES = (
    (
        ("://",),  # digits and a slash are a port and a path
        r"://[^\s/:@'\"]{2,256}+:(?![\d$%{]\w*+}?/)(?P<secret>[^\s@'\"]{1,256}+)(?<!/)@",
    ),
    (("@tcp(", "@unix("), r"\b\w{1,64}+:(?P<secret>[^\s@'\"]{1,256}+)@(?:tcp|unix)\("),
    (("jdbc:oracle",), r"jdbc:oracle:\w++:\w++/(?P<secret>[^\s@'\"]++)@"),
    (("redis-cli",), r"redis-cli [^\n|;&]{0,200}?(?<= )-a (?!\$)(?P<secret>[^\s\"']++)"),
    (("IDENTIFIED",), r"IDENTIFIED (?:WITH \w++ )?BY '(?P<secret>[^'\n]++)'"),
    (("curl",), rf"[ \"'](?:-u|--user){_GAP}[^\s:]{{1,256}}+:(?P<secret>[^\s\"']++)"),
    (
        ("mysql", "mariadb"),
        r"(?:mysql|mariadb)[a-z]{0,8}+[ \"'][^\n|;&]{0,200}?(?<=[ \"'])-p[\"']?"
        r"(?!\d++:|\$)(?P<secret>[^\s\"']++)",
    ),
    (
        ("login", "sshpass"),
        rf"(?:login|sshpass)[ \"'][^\n|;&]{{0,200}}?(?<=[ \"'])-p{_GAP}"
        r"(?!no:|\$)(?P<secret>[^\s\"']++)",
    ),
)

# Every other secret is a value that follows a name with a secret word among its words.
# The plainer the value looks, the surer the name must be. Names are matched as `_words_`.
_ANY_VALUE, _LETTERS_AND_DIGITS, _RANDOM = range(3)
_STEM_WORDS = "pass pwd secret token cred auth cookie bearer csrf xsrf sess key sig sid pat".split()
_STEMS = "|".join(_STEM_WORDS).replace("pat", "pat(?![a-z])")
_SURE = (
    r"(?:passw(?:or)?d|passphrase|_pwd|[a-z]_pass|secret|token|credentials?|authorization|cookie"
    r"|sess(?:ion)?_?id|(?:api|access|secret|private|auth|account|signing|encryption|master"
    r"|application)_?key|[?&]_(?:\w+_)?sig(?:nature)?)_"
)
_NAMES = (
    (None, r"_(?:name|type|file|path|dir|url|method|algorithm|version|count)s?_$"),
    (_ANY_VALUE, rf"{_SURE}$|^_x_\w*(?:auth|[cx]srf|session)_$"),
    (None, r"_(?:cache|primary|foreign|sort|partition|idempotency|public|object|restore)_key_$"),
    (_LETTERS_AND_DIGITS, rf"{_SURE}|_(?:auth|[cx]srf|cookies|creds)_$"),
    (
        _RANDOM,  # `key` alone is a mapping's, except in an address
        r"[a-z?&]_key_|_(?:pass|pat|auth|authentication|bearer|[cx]srf|session|sid|signature"
        r"|(?:password|secret|token)s)_",
    ),
)
_QUOTE = r"(?:\\{0,7}+[\"'`]|&(?:quot|apos|#34|#39|#x27);|%2[27]|\\u0022)"
_SIGN = r"(?:=>|:=|=(?![=~])|:(?!:)|%3[ADad])"
#: From the end of a name to its value. A comparison is none of these.
_BETWEEN = (
    rf"(?:{_QUOTE}?(?: [\w-]++=\"[^\"\n]*+\"){{0,4}}?,?\s++{_QUOTE}?value{_QUOTE}?{_SIGN}"
    rf"|{_QUOTE},{_QUOTE}value{_QUOTE}:"  # the name is itself a value, as in HAR and HTML
    rf"|(?:: \w++(?= = ))?(?:{_QUOTE}\]?)?[ \t]*+(?P<sign>{_SIGN})"
    r"|>(?=[^<>\s]++</)"
    rf"|(?P<beside>\]?{_QUOTE}(?:,(?: with:)?|\)\)?\.\w++(?=\())|(?=\()"
    r"|(?P<blank> (?:is |provided: )?))"
    r")[ \t]*+(?P<list>[\[({] ?)?"
)
_BARE = rf"(?:(?!{_QUOTE}|&amp;|%26|[&;,][\w.-]{{1,40}}+=[^=])[^\s<\\])++"
_VALUE = (
    rf"(?:[bru]?(?P<quote>{_QUOTE}))?"
    r"(?P<scheme>(?i:bearer|basic|token) (?=[\w\[${])|{scheme})?"
    r"(?P<secret>(?(quote)(?:(?!(?P=quote))(?:\\[\"']|[^\n]))++|(?:{rest}" + _BARE + ")))"
)
_WORD_VALUE = _VALUE.replace("{scheme}", "(?!)").replace("{rest}", "")
#: These two headers may start with any scheme, and their `a=b` pairs fill the line.
_HEADER_VALUE = _VALUE.replace("{scheme}", r"[A-Za-z][A-Za-z-]*+(?:4-[\w-]++)? (?=\S)").replace(
    "{rest}", r"(?=[\w.%-]++=[^=\s])[^\n]++|"
)
#: Never a secret: nothing, a type, a placeholder, or the end of a string in source code.
_NO_VALUE = (
    r"(?i)(?:none|null|nil|undefined|true|false|yes|str|string|bytes|int|optional|required"
    r"|expected|basic |bearer |.{0,2}|\*+|\$[a-z_]+|\d+\.\d+)\Z|\$?\{[\w{} ]|\$\(|%[s(]|[\s,)]"
)
#: A short word after a name is a secret only if the name is a flag. Logs are full of these.
_PROSE = r" (?!is|basic|bearer|token)[a-z]{1,11}+[,.]?[ \n]"
#: So much of the text decides, which keeps the time linear.
_SIGHT = 300
_NAME_LETTERS = f"{ascii_letters}{digits}_-"
_CUES = Words(word for words, _ in (*_SHAPES, *_PLACES) for word in words)
_STEM_CUES = Words(_STEM_WORDS)
_TO_NAMES_END = re.compile(rb"(?!pat[a-z])[\w-]++")


def _replace(text: str, spans: Iterator[tuple[int, int]]) -> str:
    kept, done = [], 0
    for start, end in spans:
        kept.append(text[done:start])
        done = end
    return REDACTED.join([*kept, text[done:]])


def _without(rules: tuple[tuple[tuple[str, ...], str], ...], text: str) -> str:
    cues = {word for _, word in _CUES.found_in(_narrow(text))}
    for words, pattern in rules if cues else ():
        if not cues.isdisjoint(words):
            found = _compiled(pattern).finditer(text)
            text = _replace(text, (each.span("secret") for each in found))
    return text


def redact_tokens(text: str) -> str:
    """Hide only what is a secret by its shape. For test names, which must stay distinct."""
    return _without(_SHAPES, text)


def redact(text: str) -> str:
    """Hide tokens, keys, passwords, cookies and credentials in URLs."""
    text = _without(_SHAPES + _PLACES, text)
    return _replace(text, _named_secrets(text))


def _narrow(text: str) -> bytes:
    """A byte for each character, so that each keeps its place."""
    return text.encode("ascii", "replace")


def _stems(text: str) -> Iterator[tuple[int, int]]:
    """From each secret word to the end of the name that holds it."""
    lowered, end = _narrow(text).lower(), 0
    for start, _ in _STEM_CUES.found_in(lowered):
        if start >= end and (stem := _TO_NAMES_END.match(lowered, start)):
            end = stem.end()
            yield start, end


def _named_secrets(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for start, end in _stems(text):
        if start < done or end - start > 100:
            continue
        before = text[max(start - 40, 0) : start]
        if _compiled(_PROSE).match(text, end) and "--" not in before:
            continue
        if not (between := _compiled(_BETWEEN).match(text, end, end + _SIGHT)):
            continue
        name = _name_start(before) + text[start:end]
        if (needs := _needed_by(name)) is not None:
            for span in _secret_values(name, needs, between):
                yield span
                done = span[1]


def _name_start(before: str) -> str:
    """What belongs to a name before its stem: its letters, a query's `?`, or "API " of a key."""
    before = before.replace("%3F", "?").replace("%26", "&").replace("&amp;", "&")
    lead = before.rstrip(_NAME_LETTERS)
    mark = _compiled(r"(?i)(?:[?&]|(?:api|access|secret|private)[ .])\Z").search(lead[-8:])
    return (mark[0] if mark else "") + before[len(lead) :]


@lru_cache(4096)
def _needed_by(name: str) -> int | None:
    """How a value of this name must look to be a secret. None if it never is."""
    words = "_".join(re.findall(r"[?&]|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|(?<=-)\d+", name)).lower()
    if name in ("PWD", "PASS"):  # the shell's folder, and a runner's verdict
        return _RANDOM
    needs = next((needs for needs, rule in _NAMES if _compiled(rule).search(f"_{words}_")), None)
    is_setting = re.fullmatch(r"[?&].*|[A-Z\d_]+|[A-Z]\w*(?:-[A-Z]\w*)+", name)  # or a header
    return _LETTERS_AND_DIGITS if needs == _RANDOM and is_setting else needs


def _secret_values(name: str, needs: int, between: re.Match[str]) -> Iterator[tuple[int, int]]:
    """The value after a name, or each of the first few if a list follows it."""
    text, at = between.string, between.end()
    is_header = name.lower().endswith(("authorization", "cookie")) and not between["blank"]
    pattern = _compiled(_HEADER_VALUE if is_header else _WORD_VALUE)
    if between["list"] or between["beside"] is not None:
        needs = max(needs, _LETTERS_AND_DIGITS)
    for _ in range(8):
        if not (value := pattern.match(text, at, at + _SIGHT)):
            return
        if _is_secret(name, needs, between, value):
            value = pattern.match(text, at) or value
            yield value.start("secret"), value.start("secret") + len(_secret_of(value))
        comma = _compiled(rf"{_QUOTE}[,:] ?(?=b?{_QUOTE})").match(text, value.end())
        if not (between["list"] and comma):
            return
        at = comma.end()


def _secret_of(value: re.Match[str]) -> str:
    return value["secret"] if value["quote"] else value["secret"].rstrip(",;:.)]}>")


def _is_secret(name: str, needs: int, between: re.Match[str], value: re.Match[str]) -> bool:
    secret, is_quoted = _secret_of(value), bool(value["quote"])
    is_random = _looks_random(secret)
    if "REDACTED" in secret[:9] or (_compiled(_NO_VALUE).match(secret) and not is_random):
        return False
    if between["beside"] is not None and not is_quoted:  # prose or code, unless it is a flag
        if not between["blank"] or between["list"]:
            return False
        if name.lower() == "bearer":
            needs = _LETTERS_AND_DIGITS
        elif name.startswith("--"):
            return not secret.startswith("-") and (is_random or _needed_by(name) == _ANY_VALUE)
        else:
            return needs < _RANDOM and is_random and secret.replace("-", "").isalnum()
    if value["scheme"] or name.startswith("--"):  # no mere neighbour in a list
        needs = _needed_by(name) or _ANY_VALUE
    if needs == _ANY_VALUE:
        return is_random or not _is_code_or_prose(name, between, value)
    if " " in secret or _compiled(r"\w+://|\d+\.\d+\.|[.~]?/\w+/|[\w.]+[(\[]").match(secret):
        return False
    if not is_quoted and between[0].endswith(" = "):  # source code
        return is_random
    is_mixed = _compiled(r"(?=.*\d)(?=.*[A-Za-z])(?![a-z\d]+[_.][a-z\d]).{7}").match(secret)
    return is_random or (needs == _LETTERS_AND_DIGITS and bool(is_mixed))


def _looks_random(value: str) -> bool:
    """Whether it has twelve letters and digits in a row that are neither words nor a number."""
    for run in _compiled(r"[A-Za-z0-9]{12,}").findall(value):
        in_words = sum(map(len, _compiled(r"[A-Z]?[a-z]{3,}|[A-Z]{5,}").findall(run)))
        if _compiled(r"\d\D+\d").search(run) or (in_words * 2 <= len(run) and not run.isdigit()):
            return True
    return False


def _is_code_or_prose(name: str, between: re.Match[str], value: re.Match[str]) -> bool:
    """As in `token=self.token`, `token = make(user)` or `token: expired`."""
    secret, scheme = _secret_of(value), (value["scheme"] or "").lower()
    if value["quote"] or (scheme in ("bearer ", "basic ") and "auth" in name.lower()):
        return False
    if _compiled(r"[A-Za-z_][\w.:]*[(\[]|[a-z_]+\.[a-z_][\w.]*\Z").match(secret):
        return True
    if not _compiled(r"[A-Za-z_.:]+|\d{1,5}").fullmatch(secret):
        return False
    is_argument = value["secret"].endswith((",", ")", "}", ";")) and re.search(
        _STEMS, secret.lower()
    )
    if is_argument or between[0].startswith(("'", '"')):  # beside a quoted name, it is a variable
        return True
    is_setting = name.isupper() or name[0] in "?&" or re.search("(?i)pass[wp]|pwd", name)
    is_long = secret.isalpha() and len(secret) >= (8 if name.lower().startswith("x-") else 20)
    return not (is_long or (is_setting and not between[0].endswith(" = ")))
