"""What the AWS_* variables must say, and what a refusal means for the user."""

from __future__ import annotations

import re
from collections.abc import Mapping

from whyred_store.errors import WhyredError
from whyred_store.log.address import Bucket
from whyred_store.text import clean, redact

#: Each is enough to sign with. Given none, obstore would ask the instance metadata service.
_KEYS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?(/[\w./-]*)?", re.ASCII)
#: They go into a request's headers or host as they are.
_SENT = ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION")
_CAUSES = {
    "NoSuchBucket": "there is no such bucket at {server}. Create it, or check its name.",
    "PermanentRedirect|AuthorizationHeaderMalformed|Received redirect": (
        "the bucket is in another region. Name that in AWS_REGION."
    ),
    "ExpiredToken|InvalidToken": "the session token is not valid any more. Renew the keys.",
    "RequestTimeTooSkewed": "this machine's clock is too far from the server's. Set it.",
    "InvalidAccessKeyId|SignatureDoesNotMatch": (
        "{server} does not accept the keys. Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    ),
    "AccessDenied|403 Forbidden|401 Unauthorized": (
        "{server} denies it to these keys. Give them that right, or use others."
    ),
    "error sending request|timed out|body error|decoding response": (
        "{server} does not answer. Check the network and AWS_ENDPOINT_URL, and try again."
    ),
}


def check_keys(bucket: Bucket, environ: Mapping[str, str]) -> None:
    is_given = any(all(map(environ.get, names)) for names in _KEYS)
    if not (is_given or _is_on(environ, "AWS_SKIP_SIGNATURE")):
        raise WhyredError(
            f"No keys are set for the store {bucket}. Set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY; `aws configure export-credentials --format env` prints "
            "those of a profile."
        )
    for name in _SENT:
        if not re.fullmatch(r"[!-~]*", environ.get(name, "")):
            raise WhyredError(f"{name} holds a space, a line break or the like. Set it again.")


def endpoint(environ: Mapping[str, str]) -> str:
    """Empty for Amazon's own."""
    name = next((name for name in _ENDPOINTS if name in environ), None)
    if name is None:
        return ""
    url = environ[name]
    found = _ENDPOINT.fullmatch(url)
    if not found or int(found[2] or 0) > 65535:
        raise WhyredError(f"{name} is no address. Write it as https://HOST[:PORT], or unset it.")
    if url.startswith("http:") and not _is_on(environ, "AWS_ALLOW_HTTP"):
        raise WhyredError(f"{name} is not encrypted. Use https://, or set AWS_ALLOW_HTTP=true.")
    return url


def region(environ: Mapping[str, str]) -> str:
    """A CI service gives an unset value as an empty one, which obstore would take for a name."""
    return environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION") or "us-east-1"


def explain(error: str, endpoint: str) -> str:
    """Cause and remedy. A reply's body is not shown, since it can quote the session token."""
    server = endpoint or "Amazon S3"
    for signs, cause in _CAUSES.items():
        if re.search(signs, error):
            return cause.format(server=server)
    told = re.search(r"<Code>(\w+)<", error) or re.search(r"status code: (\d+[\w ]*)", error)
    reason = told[1] if told else redact(clean(error.partition("\n")[0]))[:200]
    return f"{reason.rstrip('.')} (from {server}). Check the AWS_* variables, and try again."


def _is_on(environ: Mapping[str, str], name: str) -> bool:
    return environ.get(name, "").lower() in ("1", "true", "on", "yes", "y")
