"""Which weakness a security test is about: its severity and its OWASP category."""

from __future__ import annotations

import re
from typing import NamedTuple

from whyred_triage.findings.model import Severity

_EDITIONS = {
    "2021": (
        "Broken Access Control",
        "Cryptographic Failures",
        "Injection",
        "Insecure Design",
        "Security Misconfiguration",
        "Vulnerable and Outdated Components",
        "Identification and Authentication Failures",
        "Software and Data Integrity Failures",
        "Security Logging and Monitoring Failures",
        "Server-Side Request Forgery",
    ),
    "2025": (
        "Broken Access Control",
        "Security Misconfiguration",
        "Software Supply Chain Failures",
        "Cryptographic Failures",
        "Injection",
        "Insecure Design",
        "Authentication Failures",
        "Software or Data Integrity Failures",
        "Security Logging and Alerting Failures",
        "Mishandling of Exceptional Conditions",
    ),
}
_CWE = re.compile(r"\bcwe (\d{1,4})\b")
_OWASP = re.compile(
    r"\b(?:owasp (?:top 10 )?(?:(20\d\d) )?|(?=a\d\d 20\d\d))a(0?[1-9]|10)\b(?: (20\d\d))?"
)


class Weakness(NamedTuple):
    name: str
    severity: Severity
    #: Its place in the OWASP Top 10 of 2021; 0 for none.
    rank: int
    #: Expressions that must all be found in the test's words.
    cues: tuple[str, ...]


_XSS = r"xss|cross site script\w*|cwe (?:79|80)"
_CSRF = r"[cx]srf|cross site request forgery|cwe 352"
_SSRF = r"ssrf|server side request forgery|cwe 918"
_AUTH = (
    r"bypass\w*|unauthenticated|anonymous|(?:without|requires?) (?:auth\w*|login)"
    r"|cwe (?:287|288|306)"
)
_SECRET = r"secrets?|api keys?|private keys?|credentials?|passwords?"
_FRAMING = r"clickjack\w*|frame options|frame ancestors|cwe 1021"
_EXECUTION = (
    r"rce|ssti|code exec\w*|(?:command|code|shell|template) injection|cwe (?:77|78|94|95|1336)"
)
_HEADERS = (
    r"(?:missing|security) headers?|hsts|csp|content security policy|strict transport|nosniff"
    r"|cwe 693"
)
_ACCOUNT = r"account|password|email|transfer|payment|admin|delete"

#: The first that fits, so the narrower of two stands first.
_WEAKNESSES = (
    Weakness("code execution", "critical", 3, (_EXECUTION,)),
    Weakness("code execution", "critical", 8, (r"deseriali[sz]\w*|cwe 502",)),
    Weakness("SQL injection", "critical", 3, (r"(?:no ?)?sql ?i(?:njection)?|cwe (?:89|943)",)),
    Weakness("admin authentication bypass", "critical", 7, (r"admin\w*", _AUTH)),
    Weakness("SSRF to cloud metadata", "critical", 10, (_SSRF, r"metadata|imds|169 254")),
    Weakness(
        "exposed secrets", "critical", 2, (_SECRET, r"expos\w*|leak\w*|disclos\w*|hard ?coded")
    ),
    Weakness("exposed secrets", "critical", 7, (r"cwe 798",)),
    Weakness("stored XSS", "high", 3, (_XSS, r"stored|persist\w*")),
    Weakness(
        "IDOR", "high", 1, (r"idor|bola|direct object|(?:an)?other (?:users?|tenants?)|cwe 639",)
    ),
    Weakness("CSRF on an account action", "high", 1, (_CSRF, _ACCOUNT)),
    Weakness("privilege escalation", "high", 1, (r"escalat\w*|privesc|cwe 269",)),
    Weakness("SSRF", "high", 10, (_SSRF,)),
    Weakness("reflected XSS", "medium", 3, (_XSS,)),
    Weakness("CSRF", "medium", 1, (_CSRF,)),
    Weakness(
        "no rate limit",
        "medium",
        7,
        (r"rate limit\w*|brute ?force|throttl\w*|cwe (?:307|770|799)",),
    ),
    Weakness("broken authentication", "high", 7, (_AUTH,)),
    Weakness(
        "broken access control",
        "high",
        1,
        (r"access control|(?:un)?authori[sz]\w*|traversal|cwe (?:22|284|285|862|863)",),
    ),
    Weakness(
        "version disclosure",
        "info",
        5,
        (
            r"versions?|technology|powered by|banner",
            r"disclos\w*|leak\w*|expos\w*|hid\w*|reveal\w*|headers?",
        ),
    ),
    Weakness("verbose errors", "low", 4, (r"verbose errors?|stack ?traces?|tracebacks?|cwe 209",)),
    Weakness("information disclosure", "medium", 1, (r"disclos\w*|leak\w*|cwe (?:200|359)",)),
    Weakness(
        "cookie flags",
        "low",
        5,
        (r"http ?only|same ?site|cookie flags?|secure (?:cookie|flag)|cwe (?:614|1004|1275)",),
    ),
    Weakness("clickjacking", "low", 4, (_FRAMING,)),
    Weakness("missing headers", "low", 5, (_HEADERS,)),
    Weakness(
        "old TLS", "info", 2, (r"(?:old|legacy|weak|deprecated) (?:tls|ssl)|tls ?v?1 [01]|ssl ?v3",)
    ),
    Weakness("attack surface", "info", 0, (r"attack surface",)),
)
#: A weakness that cannot be told may be grave, so it is not played down.
UNKNOWN = Weakness("a weakness of unknown kind", "high", 0, ())


def as_words(text: str) -> str:
    """Lower-case words, however the text joins them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text[:4000])
    words = " ".join(re.findall(r"[a-z0-9]+", spaced.lower()))
    return re.sub(r"\bcwe (?:id )?(?=\d)0*|\bcwe(?=\d)0*", "cwe ", words)


def names_an_id(words: str) -> bool:
    return bool(_CWE.search(words) or _OWASP.search(words))


def weakness_in(words: str) -> Weakness:
    fitting = (w for w in _WEAKNESSES if all(re.search(rf"\b(?:{c})\b", words) for c in w.cues))
    return next(fitting, UNKNOWN)


def category(words: str, weakness: Weakness) -> str:
    """The OWASP category that the test names, else its weakness's. With no year, 2021 is meant."""
    named = _OWASP.search(words)
    rank = int(named[2]) if named else weakness.rank
    year = (named and (named[1] or named[3])) or "2021"
    if not rank:
        return "security"
    title = _EDITIONS[year][rank - 1] if year in _EDITIONS else ""
    return f"A{rank:02}:{year} {title}".strip()
