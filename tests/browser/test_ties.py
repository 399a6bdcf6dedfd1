"""Routes as several frameworks spell them. Each row changes one marked value."""

import pytest

from checkout_support import failing, opened
from repos import Repo
from whyred_triage.checkout.browser import browser_tie
from whyred_triage.diagnosis.model import Diagnosis
from whyred_triage.diagnosis.recording import PageRequest, Recording

FAILED = PageRequest("POST", "/api/loans/7", 500)
SEEN = Recording(failed=FAILED, requests=(FAILED, PageRequest("GET", "/shelf", 200)))
APPS = {
    "inline": {
        "main.js": """
            app.get("/api/loans/:id", (q, r) => r.json(IDLE));
            app.post("/api/loans/:id", (q, r) => r.json(GUILTY));
            app.post("/api/fines", (q, r) => r.json(OTHER));
            """
    },
    "imported": {
        "main.ts": """
            import { renew, waive } from "./desk";
            app.post("/api/loans/:id", renew);
            app.post("/api/fines", waive);
            """,
        "desk.ts": """
            import { due } from "./dates";
            export function renew() { return due(GUILTY); }
            export function waive() { return OTHER; }
            """,
        "dates.ts": "export const due = () => NEAR;\nexport const age = () => IDLE;",
    },
    "mounted": {
        "main.js": 'const desk = require("./desk");\napp.use("/api/loans", desk);',
        "desk.js": 'router.post("/:id", (q, r) => r.json(NEAR));',
    },
    "decorated": {
        "api.py": """
            @router.post("/loans/{id}")
            def renew(id):
                return GUILTY

            @router.get("/loans/{id}")
            def show(id):
                return OTHER
            """
    },
    "django": {
        "desk/__init__.py": "",
        "desk/urls.py": """
            from . import views
            urlpatterns = [path("api/loans/<int:id>/", views.renew), path("fines/", views.waive)]
            """,
        "desk/views.py": "def renew(r):\n    return GUILTY\ndef waive(r):\n    return OTHER\n",
    },
    "by folder": {
        "app/api/loans/[id]/route.ts": "export function POST() { return GUILTY; }",
        "app/api/fines/route.ts": "export function POST() { return OTHER; }",
        "app/(public)/shelf/page.tsx": "export default function Page() { return LOADED; }",
    },
    "go": {
        "main.go": """
            package main
            func main() { mux.HandleFunc("POST /api/loans/{id}", renew) }
            func renew() int { return GUILTY }
            func waive() int { return OTHER }
            """
    },
    "by convention": {"app/controllers/loans_controller.rb": "def update\n  NEAR\nend\n"},
}
STRENGTHS = {"GUILTY": (1, 1), "NEAR": (0.5, 0.9), "LOADED": (0.4, 0.4)}
ROWS = [
    (app, path, mark)
    for app, files in APPS.items()
    for path, text in files.items()
    for mark in (*STRENGTHS, "OTHER", "IDLE")
    if mark in text
]


def tie_of(folder, app, path, mark):
    repo = Repo(folder)
    green = repo.commit("Start", APPS[app])
    red = repo.edit("Change", path, mark, "CHANGED")
    with opened(repo.path) as checkout:
        reach = checkout.reach(red, failing(), Diagnosis(recording=SEEN))
        [touch] = checkout._edits(green, red).touches(path)
        [change] = touch.changes
        return browser_tie(reach, path, change) or (0, "")


@pytest.mark.parametrize(("app", "path", "mark"), ROWS)
def test_a_change_is_tied_as_nearly_as_it_serves_the_failed_request(tmp_path, app, path, mark):
    least, most = STRENGTHS.get(mark, (0, 0))
    assert least <= tie_of(tmp_path, app, path, mark)[0] <= most


def test_the_tie_names_the_request_and_the_function(tmp_path):
    tie = tie_of(tmp_path, "imported", "desk.ts", "GUILTY")[1]
    assert tie == "POST /api/loans/7 answered 500 → renew"
