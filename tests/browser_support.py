"""A lending desk whose browser tests were recorded with real Playwright, and traces to order."""

import json
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from nightly import Project

HERE = Path(__file__).parent / "browser"
ERRORS = json.loads((HERE / "recorded" / "errors.json").read_text())
SECRETS = ("otter", "plum-harbour-lamp", "walnut-ferry")


def recorded(test):
    return (HERE / "recorded" / f"{test}.zip").read_bytes()


def entry(request, status=200, *, at=10, kind="fetch", failure="", response=None, **more):
    method, url = request.split()
    url = f"https://desk.test{url}" if url.startswith("/") else url
    snapshot = {
        "request": {"method": method, "url": url},
        "response": {"status": status, "_failureText": failure} | (response or {}),
        "pageref": "page@1",
        "_monotonicTime": at,
        "_resourceType": kind,
    }
    return {"type": "resource-snapshot", "snapshot": snapshot | more}


def written(*events, files=None):
    """A trace of a test that opened /start, and then saw these events."""
    opening = [{"type": "context-options"}, entry("GET /start", at=1, kind="document")]
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        archive.writestr("trace.trace", "\n".join(map(json.dumps, [*opening, *events])))
        for name, content in (files or {}).items():
            archive.writestr(name, content)
    return packed.getvalue()


class Desk(Project):
    """Starts with eight green nights."""

    def __init__(self, folder):
        super().__init__(folder)
        app = HERE / "desk"
        files = {str(p.relative_to(app)): p.read_bytes() for p in app.rglob("*") if p.is_file()}
        files["pages/hours.html"] = '<a href="/hours">Opening hours</a>\n'
        self.commit("Open the desk", files | {"pages/banner.html": "<p>Welcome</p>\n"})
        for _ in range(8):
            self.play()

    def edit(self, subject, path, old, new):
        text = (self.repo.path / path).read_text()
        assert old in text
        return self.commit(subject, {path: text.replace(old, new)})

    def play(self, *failing, trace=None, tags=(), error=None):
        """One night. With `error`, the run ends before any test."""
        folder = self.runs / self.night()
        (folder / "report.xml").unlink()
        specs = []
        for title, stack in ERRORS.items():
            test = {"status": "expected", "results": [{"status": "passed"}]}
            if title in failing:
                (folder / f"{title}.zip").write_bytes(trace or recorded(title))
                result = {
                    "status": "failed",
                    "error": {"message": stack.partition("\n    at ")[0], "stack": stack},
                    "attachments": [{"name": "trace", "path": f"{title}.zip"}],
                }
                test = {"status": "unexpected", "results": [result]}
            specs.append({"title": title, "tags": tags, "tests": [test]})
        suites = [] if error else [{"file": "desk.spec.js", "specs": specs}]
        errors = [{"message": error}] if error else []
        report = {
            "config": {"rootDir": "/desk/e2e"},
            "suites": suites,
            "errors": errors,
            "stats": {},
        }
        (folder / "report.json").write_text(json.dumps(report))
