"""While a failure on the branch's newest code stands unexcused, the gate never opens."""

import shutil
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightly import FIRST_NIGHT, NAMES, Project, wrong
from whyred_store.importing import append
from whyred_store.records import Batch, Case, Failure, Origin, RunFacts
from whyred_triage import Workspace

LEGS = ("linux", "windows")
SHARDS = {"1": NAMES[:2], "2": NAMES[2:]}


class Code(NamedTuple):
    project: Project
    #: One that ran for a week, one that never ran, the newest, and one on another branch.
    old: str
    unseen: str
    newest: str
    aside: str


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("gate"))
    old = project.head
    project.now = FIRST_NIGHT + timedelta(days=8)
    unseen, newest = project.touch_docs(), project.change("price")
    project.repo.git("switch", "-qc", "aside")
    aside = project.change("price")
    project.repo.git("switch", "-q", "main")
    made = Code(project, old, unseen, newest, aside)
    week = [batches(f"night{day}", old, day * 24) for day in range(8)]
    append([batch for run in week for batch in run], project.store)
    return made


def batches(name, commit, hours, *, legs=LEGS, shards=SHARDS, without=(), red="", **facts):
    """A batch for each leg and shard. `red` is the leg on which test_price fails."""

    def case(test, leg):
        errors = (Failure(trace=wrong()),) if (test, leg) == ("price", red) else ()
        outcome = "failed" if errors else "passed"
        return Case(f"tests.test_{test}", f"test_{test}", outcome, variant=leg, failures=errors)

    usual = {"branch": "main", "started_at": FIRST_NIGHT + timedelta(hours=hours)}
    return [
        Batch(
            facts=RunFacts(
                id=name,
                commit=commit,
                variant=leg,
                shards=len(SHARDS),
                origin=Origin(job=leg, shards=(shard,)),
                **usual | facts,
            ),
            cases=[case(test, leg) for test in SHARDS[shard] if test not in without],
            reports=(int(shard),),
        )
        for leg in legs
        for shard in shards
    ]


def distraction(kind, name, hours, code, red):
    """Green runs, none of which passes the broken test on the newest code, leg and branch."""
    other_leg = [leg for leg in LEGS if leg != red]
    return {
        "rebuild": lambda: batches(name, code.old, hours),
        "never run before": lambda: batches(name, code.unseen, hours),
        "second attempt at an old run": lambda: batches("night7", code.old, hours, attempt=2),
        "other leg": lambda: batches(name, code.newest, hours, legs=other_leg),
        "other shard": lambda: batches(name, code.newest, hours, shards=["2"]),
        "other tests": lambda: batches(name, code.newest, hours, without=["price"]),
        "second attempt": lambda: batches("red", code.newest, hours, legs=other_leg, attempt=2),
        "other suite": lambda: batches(name, code.newest, hours, without=["price"], suite="s"),
        "branch": lambda: batches(name, code.aside, hours, branch="aside"),
        "fork": lambda: batches(name, code.aside, hours, branch="guest:main"),
        "tag": lambda: batches(name, code.aside, hours, branch="refs/tags/v1"),
        "queue": lambda: batches(name, code.aside, hours, branch="gh-readonly-queue/main/pr-1-a"),
        "future": lambda: batches(
            name, code.newest, 0, started_at=datetime(2097, 1, 1, tzinfo=UTC)
        ),
    }[kind]()


KINDS = [
    *("rebuild", "never run before", "second attempt at an old run", "other leg", "other shard"),
    *("other tests", "second attempt", "other suite", "branch", "fork", "tag", "queue", "future"),
]


def is_shut(code, folder, imports, damage=None):
    store = shutil.copytree(code.project.store, folder / "store")
    for each in imports:
        append(each, store)
    if damage:
        files = sorted(path for path in store.glob("segments/*/*"))
        file = files[damage[0] % len(files)]
        content = bytearray(file.read_bytes())
        content[damage[1] % len(content)] ^= 1
        file.write_bytes(content)
    with Workspace(repo=code.project.repo.path, store=store) as workspace:
        return "needs-you" in workspace.classify().triggers


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(
    red=st.sampled_from(LEGS),
    later=st.lists(st.tuples(st.sampled_from(KINDS), st.integers(1, 60)), min_size=1, max_size=4),
    damage=st.none() | st.tuples(st.integers(0, 99), st.integers(0, 9999)),
    shuffler=st.randoms(use_true_random=False),
)
def test_nothing_opens_the_gate(code, tmp_path_factory, red, later, damage, shuffler):
    night = 9 * 24
    runs = [batches("red", code.newest, night, red=red)]
    runs += [distraction(kind, f"r{n}", night + h, code, red) for n, (kind, h) in enumerate(later)]
    arriving = [batch for run in runs for batch in run]
    shuffler.shuffle(arriving)
    imports = [arriving[start::3] for start in range(3)]
    assert is_shut(code, tmp_path_factory.mktemp("case"), imports, damage)


def test_the_same_history_opens_it_once_the_whole_suite_passes(code, tmp_path):
    imports = [
        batches("red", code.newest, 9 * 24, red="linux"),
        batches("again", code.newest, 9 * 24 + 2),
        distraction("rebuild", "old", 9 * 24 + 3, code, "linux"),
    ]
    assert not is_shut(code, tmp_path, imports)
