"""Evidence written to order, with no git and no store.

A history is a string with a letter for each nightly run, and a space before each new commit:

    p passed          f failed as it does today       v the same, but with another value
    r passed on a retry, after failing as today       x failed in another way

So `"ppppp f"` is five passes, then a commit, then the failure being judged.
"""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from whyred_store.log.schema import BatchRow, FailureRow
from whyred_store.records import LOCAL, Environment, Origin, Resources
from whyred_store.runs import assemble
from whyred_triage.checkout.model import Changes, Closeness, Quarantine, Reach, Suspect
from whyred_triage.diagnosis.model import Diagnosis, Missing
from whyred_triage.diagnosis.recording import PageRequest, Recording
from whyred_triage.evidence.environment import compare_surroundings
from whyred_triage.evidence.first_failures import FirstFailures
from whyred_triage.evidence.machine import Machines
from whyred_triage.evidence.model import Company, Comparison, Evidence, Overload
from whyred_triage.evidence.packages import IMPORTED, Installed, Stock
from whyred_triage.evidence.proved import after_proof
from whyred_triage.evidence.proximity import Proximity
from whyred_triage.evidence.record import read_record
from whyred_triage.evidence.timeline import RunResult, Timeline
from whyred_triage.lineage import Base
from whyred_triage.proofs import Culprit, Proof, Streak
from whyred_triage.settings import Settings

COMMENTS, WEAK, INDIRECT, DIRECT, TRACED_FILE, TRACED_FUNCTION = Closeness
START = datetime(2026, 3, 2, 2, tzinfo=UTC)

#: Histories.
CLEAN = "ppppp f"
FLAKY = "pfp ppppp f"
#: Ways to fail, to be spread into `evidence`.
TIMED_OUT = {"mode": "timeout", "ran_out_of_time": True}
GAVE_UP = {"mode": "assertion", "ran_out_of_time": True, "pattern": "async-wait"}
REFUSED = {"mode": "network", "outage": True}
PAGE_GOT_503 = {
    "in_browser": True,
    "recording": Recording(failed=PageRequest("GET", "/api/a", 503), outage=True, page="/a"),
}
NO_MODULE = {"mode": "exception", "missing": Missing("module", "babel")}
#: Circumstances.
BUSY = {"overload": Overload("resources", "runner CPU at 99%")}
WAVE = {"overload": Overload("timeouts", "3 tests ran out of time")}
OVERLOADED = TIMED_OUT | BUSY
OUTAGE = REFUSED | {"also_cut_off": 1}
#: A suite whose first failures pass again: 18 did, 2 lasted, over 5 tests, 5 tonight, 1 at most.
FLAKY_SUITE = {"first_failures": (18, 2, 5, 5, 1)}
NEW_IMAGE = {"images": "aaaaab"}
NO_IMAGE = {"images": "-" * 30}

_OUTCOMES = {"p": "passed", "r": "retried", "f": "failed", "v": "failed", "x": "failed"}


def as_read(value):
    """Text from a store or a log is equal to a literal, but never the same object."""
    return value.encode().decode() if isinstance(value, str) else value


def suspect(closeness, *, file="app.py", used=True, commit="beef" * 10, tie="a call", share=1):
    return Suspect(
        commit=commit,
        author="Dev",
        subject="Change it",
        at=START,
        files=(file,),
        why=f"edits {file}",
        closeness=closeness,
        used=used,
        tie=tie if used and closeness > COMMENTS else "",
        share=share,
    )


#: Two commits, for a history with two spaces. The first is the likelier suspect.
TWO_CHANGES = {"changes": {1: suspect(DIRECT, file="a.py"), 2: DIRECT}}


def result(night, commit, letter, *, image="a", cpu=None, hours=24, named=True, session="", size=1):
    """The image `-` is not stated, and `L` is a developer's machine."""
    failed = _OUTCOMES[letter] == "failed"
    row = BatchRow(
        batch=night,
        run_id=f"n{night}",
        attempt=None,
        suite="",
        commit=f"c{commit:06}" if named else "",
        tree="",
        branch="main",
        started_at=START + timedelta(hours=hours * night),
        variant="",
        url="",
        coverage="full",
        shards=None,
        shards_seen=1,
        environment=Environment(image=image.strip("-L"), runner=LOCAL if image == "L" else ""),
        resources=Resources(cpu_percent=cpu),
        failed=int(failed),
        passed=size - failed,
        skipped=0,
        retried=int(letter == "r"),
        passed_seconds=1,
        gaps=(),
        late_files=(),
        origin=Origin(session=session),
    )
    [run] = assemble([row])
    return RunResult(run, row, as_read(_OUTCOMES[letter]), 1, 1, failed)


def _stock(versions, uses):
    """A digit for each run gives one package's version; `0` is none, and `-` is no list."""
    package, other = ("pip", "tzkit"), {("pip", "other"): Installed("other", ("1",))}
    lists = {
        night: other | ({} if version == "0" else {package: Installed("tzkit", (version,))})
        for night, version in enumerate(versions)
        if version != "-"
    }
    return Stock(lists, {package: uses} if versions and uses else {})


def evidence(
    history,
    *,
    later="",
    side="",
    change=None,
    changes=None,
    images="",
    versions="",
    uses=IMPORTED,
    cpus=None,
    hours=24,
    named=True,
    sessions="",
    sizes=None,
    first_failures=None,
    unknown="",
    quarantine=None,
    newly_quarantined=False,
    new=False,
    attempts=1,
    inferred=False,
    classname="tests.test_app",
    origin=None,
    **facts,
):
    """`change` is what the newest commit did, and `changes` what others did, by their position.

    `later` are re-runs of the newest commit, and `side` the runs of a commit on another branch.
    `images` and `sessions` have a letter for each run; `cpus` and `sizes` go by its position. Any
    other fact is a field of the diagnosis, company, proximity, settings or `Changes`.
    """
    commits = history.split(" ")
    newest = len(commits) - 1
    letters = [(at, letter) for at, runs in enumerate(commits) for letter in runs]
    count = len(letters)
    letters += [(newest, letter) for letter in later] + [(999, letter) for letter in side]
    images, cpus = images.replace(" ", "").ljust(len(letters), images[-1:] or "a"), cpus or {}
    results = [
        result(
            night,
            *each,
            image=images[night],
            cpu=cpus.get(night),
            hours=hours,
            named=named,
            session=sessions[night : night + 1],
            size=(sizes or {}).get(night, 5),
        )
        for night, each in enumerate(letters)
    ]
    results = [replace(each, inferred=inferred and not each.failed) for each in results]
    start = max((at + 1 for at in range(count) if not results[at].failed), default=0)
    timeline = Timeline(
        before=results[:start],
        streak=results[start:count],
        later=results[count : count + len(later)],
        side=results[count + len(later) :],
        results_in_run=1,
        new_since=START if new else None,
    )

    def take(record):
        return {
            name: as_read(facts.pop(name)) for name in record.__struct_fields__ if name in facts
        }

    today = Diagnosis(
        **{"mode": as_read("assertion"), "signature": "ff", "cause": "ff", "message": "ff"}
        | take(Diagnosis)
    )
    same = replace(today, signature=as_read("ff"), message=as_read("ff"))
    ways = {
        "v": replace(same, message="a value"),
        "x": replace(same, signature="x", cause="x", headline="x"),
    }
    diagnoses = {
        each.place: ways.get(letter, same)
        for each, (_, letter) in zip(results, letters, strict=True)
        if letter != "p"
    }
    edits = {newest: change} | (changes or {})
    commit_of = {each.run: at for each, (at, _) in zip(results, letters, strict=True)}
    about_changes = take(Changes)

    def compare(earlier, then):
        between = range(commit_of[earlier] + 1, commit_of[then] + 1)
        if unknown and between:
            return Changes(unknown=unknown)
        made = [edits[at] for at in between if edits.get(at) is not None]
        suspects = tuple(each if isinstance(each, Suspect) else suspect(each) for each in made)
        return Changes(**{"commits": len(between), "suspects": suspects} | about_changes)

    settings = Settings(**take(Settings))
    stock = _stock(versions.replace(" ", ""), uses)
    machines = Machines([each.batch for each in timeline.own], settings.overload_percent, stock)
    record = read_record(timeline, today, diagnoses, compare, machines, settings)
    green = record.last_green
    in_range, since_green = (
        compare(green.run, red.run) if green else Changes(unknown="it has no green run")
        for red in (record.first_red, timeline.now)
    )
    usual = {
        "range": in_range,
        "since_green": since_green,
        "blamed": in_range,
        "recent_commits": 0,
        "exact": named and green is not None,
        "dirty": False,
        "own_module_missing": False,
        "named_missing": None,
    }
    made = Evidence(
        FailureRow(classname, "test_app", "failed", attempts=attempts, key=1, batch=count),
        today,
        Reach(test_file="tests/test_app.py", recording=today.recording, **take(Reach)),
        record=record,
        proximity=Proximity(**usual | take(Proximity)),
        surroundings=compare_surroundings(record, today, stock),
        quarantine=None if quarantine is None else Quarantine(".flaky:1", quarantine),
        newly_quarantined=newly_quarantined,
        settings=settings,
        comparison=origin and Comparison(Base(results[0].run), as_read(origin), True, True),
        company=Company(**take(Company)),
        first_failures=FirstFailures(*first_failures or ()),
    )
    assert not facts, f"no such fact: {facts}"
    return replace(made, suspects=made.changes.suspects)


def tried(found, conclusion, *, own=True, **facts):
    """The evidence once `prove` has concluded this, of the test or of another in its problem."""
    commit = suspect(DIRECT).commit
    proof = Proof(
        streak=Streak(1 if own else 2, "", found.record.first_red.run.label),
        test="test_app" if own else "test_other",
        problem="",
        conclusion=as_read(conclusion),
        why="it did so",
        culprit=Culprit(commit, "Dev", "Change it", START, ()) if conclusion == "culprit" else None,
        candidates=(commit,) if conclusion == "inconclusive" else (),
        line=(),
        trials=(),
        **facts,
    )
    return replace(found, proof=proof, suspects=after_proof(found.suspects, proof, 1, lambda _: ()))
