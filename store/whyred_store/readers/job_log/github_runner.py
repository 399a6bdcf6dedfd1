"""The runner that a GitHub Actions job names at the start of its log."""

from __future__ import annotations

import re

from msgspec.structs import replace

from whyred_store.records import Environment

_IMAGE = re.compile(r"Z (?:Image|Environment): (\S++)\r?\n[^\n]*?Z Version: (\S++)")
#: From an image's name in the log to the `ImageOS` that a job sees.
_SHORT_NAMES = {
    r"ubuntu-(\d\d)\.04": r"ubuntu\1",
    r"windows-20(\d\d)": r"win\1",
    r"macos-(\d\d)(?:-arm64)?": r"macos\1",
}
_SYSTEMS = {"ubuntu": "linux", "linux": "linux", "windows": "windows", "macos": "macos"}


def runner_in(log: str, labels: tuple[str, ...] = ()) -> Environment:
    """In the words that the job's own variables use, or a mere spelling would look like drift."""
    images = set(_IMAGE.findall(log))
    image, version = images.pop() if len(images) == 1 else ("", "")
    systems = (_SYSTEMS.get(name.lower().partition("-")[0]) for name in (image, *labels))
    known = Environment(os=next(filter(None, systems), ""), labels=labels)
    for pattern, template in _SHORT_NAMES.items():
        if named := re.fullmatch(pattern, image):
            short = named.expand(template)
            return replace(known, runner=short, image=f"{short}:{version}")
    # No variable fills `base_build`, so any spelling is safe there.
    return replace(known, base_build=f"{image}:{version}" if image else "")
