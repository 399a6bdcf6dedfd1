import json
import pickle

import pytest

from ingest.folders import Importer, lay, runs, zipped
from readers.samples import EPOCH_MS, SAMPLES, allure, jest, junit
from whyred_store.ingest import discovery, plan, read, reading


def night(day, *tests):
    return junit(*tests, start=f"2026-03-{day:02}T02:00:00Z")


def untimed(*tests):
    return junit(*tests, start="")


def at(clock, *tests, took=1):
    content = junit(*tests, start=f"2026-03-04T05:{clock}Z")
    return content.replace("<testsuites>", f'<testsuites time="{took}">')


def in_browser(name):
    content = junit("a", classname="a.spec.ts").replace("<testsuites>", '<testsuites id="">')
    return content.replace('name="pytest"', f'hostname="{name}"')


LAYOUTS = {
    "shards": ({"r-1.xml": junit("a"), "r-2.xml": junit("!b")}, ["!b a"]),
    "modules": ({"x/out/TEST-A.xml": junit("a"), "y/out/TEST-B.xml": junit("b")}, ["a b"]),
    "file per night": ({"x.xml": night(2, "!a"), "y.xml": night(1, "a")}, ["a", "!a"]),
    "a night with only a load error": (
        {"1.xml": night(1, "a"), "2.xml": night(2, "!load")},
        ["a", "!load"],
    ),
    "dated names": (
        {"2026-03-01.xml": untimed("a"), "2026-03-02.xml": untimed("a")},
        ["a", "a"],
    ),
    "numbered names": ({"9.xml": untimed("a"), "10.xml": untimed("!a")}, ["a", "!a"]),
    "repeats within a minute": ({"r1.xml": junit("a"), "r2.xml": junit("!a")}, ["a", "!a"]),
    "versions that start together": (
        {"mongo-6/r.xml": at("00:00", "!a"), "mongo-7/r.xml": at("09:00", "a")},
        ["!a@6 a@7"],
    ),
    "counted jobs side by side": (
        {"job-0.xml": at("00:00", "!a", took=90), "job-1.xml": at("00:30", "a", took=90)},
        ["!a@0 a@1"],
    ),
    "counted runs in turn": (
        {"r-1.xml": at("00:00", "!a", took=20), "r-2.xml": at("00:30", "a", took=20)},
        ["!a", "a"],
    ),
    "numbered builds half an hour apart": (
        {"r-57.xml": at("00:00", "!a"), "r-58.xml": at("30:00", "a")},
        ["!a", "a"],
    ),
    "Bazel's repeats": (
        {f"t/run_{n}_of_2/test.xml": untimed(t) for n, t in ((1, "!a"), (2, "a"))},
        ["!a"],
    ),
    "Bazel's repeats of shards": (
        {
            f"t/shard_{s}_of_2_run_{n}_of_2/test.xml": untimed("!" * (n == 1) + t)
            for s, t in ((1, "a"), (2, "b"))
            for n in (1, 2)
        },
        ["!a !b"],
    ),
    "a log that quotes a report": ({"r.xml": junit("a"), "ci.log": "$ cat\n" + junit("!b")}, ["a"]),
    "folder per night": (
        {f"{d}/shard-{t}.xml": night(d, t) for d in (1, 2) for t in "ab"},
        ["a b", "a b"],
    ),
    "flat nights of shards": (
        {f"r-{d}-{n}.xml": untimed(t) + " " * d for d in (1, 2) for n, t in enumerate("ab")},
        ["a b", "a b"],
    ),
    "legs": ({"linux.xml": junit("a"), "windows.xml": junit("!a")}, ["!a@windows a@linux"]),
    "identical legs": (
        {"py3.11/r.xml": junit("a"), "py3.12/r.xml": junit("a")},
        ["a@py3.11 a@py3.12"],
    ),
    "legs of unknown names": (
        {"out-mysql/r.xml": junit("!a"), "out-sqlite/r.xml": junit("a")},
        ["!a@mysql a@sqlite"],
    ),
    "sharded legs": (
        {f"{s}-shard-{n}/r.xml": junit(t) for s in ("linux", "macos") for n, t in enumerate("ab")},
        ["a@linux a@macos b@linux b@macos"],
    ),
    "a night that lacks a leg": (
        {"1/linux.xml": night(1, "a"), "1/macos.xml": night(1, "a"), "2/linux.xml": night(2, "a")},
        ["a@linux a@macos", "a@linux"],
    ),
    "folder per leg": (
        {f"{s}/{d}.xml": night(d, "a") for s in ("linux", "macos") for d in (1, 2)},
        ["a@linux a@macos"] * 2,
    ),
    "run.json makes one run": (
        {"run.json": "{}", "x.xml": night(1, "a"), "y.xml": night(2, "b")},
        ["a b"],
    ),
    "run.json per leg": (
        {"run.json": '{"id": 7}'}
        | {f"{v}/run.json": json.dumps({"variant": v}) for v in "xy"}
        | {f"{v}/r.xml": junit("a") for v in "xy"},
        ["a@x a@y"],
    ),
    "run.json per leg, with no id": (
        {"run.json": "{}"}
        | {f"{v}/run.json": json.dumps({"variant": v}) for v in "xy"}
        | {f"{v}/r.xml": junit("a") for v in "xy"},
        ["a@x a@y"],
    ),
    "the same tests hours apart": (
        {"dawn.xml": junit("a"), "noon.xml": junit("!a", start="2026-03-04T10:00:00Z")},
        ["a", "!a"],
    ),
    "a shard per browser": (
        {f"r-{n}.xml": in_browser(name) for n, name in enumerate(("firefox", "webkit"))},
        ["a@firefox a@webkit"],
    ),
    "a setup test in every shard": (
        {"1.xml": junit("!s", "a", "b"), "2.xml": junit("s", "c", "d")},
        ["!s a b c d"],
    ),
    "two formats": (
        {"r.xml": junit("cart a"), "r.json": jest({"fullName": "a", "status": "passed"})},
        ["a"],
    ),
    "a summary beside its parts": (
        {"TEST-A.xml": junit("a"), "TESTS-TestSuites.xml": junit("a")},
        ["a"],
    ),
}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(tmp_path, name, as_zip):
    files, expected = LAYOUTS[name]
    load = Importer()
    path = lay(tmp_path / "reports", {"all.zip": zipped(files)} if as_zip else files)
    assert sorted(runs(load(path))) == sorted(expected)
    assert load.warnings == []
    assert load(path) == []


@pytest.mark.parametrize(
    "files",
    [
        {"test.xml": junit("a", "b"), "test_attempts/attempt_1.xml": junit("!a", "b")},
        {"junit.xml": junit("!a", "b"), "junit-rerun.xml": junit("a")},
        {
            "9f-result.json": allure("a", "failed"),
            "1c-result.json": allure("a", "passed", EPOCH_MS + 900),
            "2d-result.json": allure("b", "passed"),
            "2d-attachment.xml": junit("!c"),
        },
    ],
)
def test_attempts_in_separate_files(tmp_path, files):
    (batch,) = Importer()(lay(tmp_path, files))
    assert {case.name: case.outcome for case in batch.cases} == {"a": "retried", "b": "passed"}


def test_sources_come_oldest_first_and_can_be_pickled(tmp_path):
    sources = plan([lay(tmp_path, LAYOUTS["file per night"][0])]).sources
    batches = [read(pickle.loads(pickle.dumps(source))).batches[0] for source in sources]
    assert runs(batches) == ["a", "!a"]


@pytest.mark.parametrize(
    ("group", "expected"),
    [("one", ["a b c"]), ("file", ["a", "b", "c"]), ("folder", ["a b", "c"])],
)
def test_the_flag_settles_it(tmp_path, group, expected):
    lay(tmp_path, {"x/1.xml": junit("a"), "x/2.xml": junit("b"), "y/1.xml": junit("c")})
    assert runs(Importer()(tmp_path, group=group)) == expected


@pytest.mark.parametrize(
    ("name", "flag"),
    [("legs of unknown names", "--group file"), ("repeats within a minute", "--group one")],
)
def test_a_doubt_names_the_flag(tmp_path, name, flag):
    load = Importer()
    load(lay(tmp_path, LAYOUTS[name][0]))
    assert flag in load.notes


def test_legs_have_the_same_names_when_given_one_by_one(tmp_path):
    legs = ("out-ubuntu-latest", "out-windows-latest")
    lay(tmp_path, {f"{leg}/r.xml": junit("a") for leg in legs})
    expected = ["a@ubuntu-latest a@windows-latest"]
    assert runs(Importer()(*(tmp_path / leg for leg in legs))) == expected
    assert runs(Importer()(tmp_path)) == expected


def test_legs_behind_banners(tmp_path):
    files = {"x.xml": "> test\n" + junit("!a"), "y.xml": "> test\n" + junit("a")}
    assert runs(Importer()(lay(tmp_path, files))) == ["!a@x a@y"]


def test_a_damaged_zip_never_raises(tmp_path):
    whole = zipped({"r.xml": junit("a")})
    for position in range(len(whole)):
        load = Importer()
        damaged = whole[:position] + b"\xff" + whole[position + 1 :]
        batches = load(lay(tmp_path, {"all.zip": damaged}))
        assert runs(batches) == ["a"] or (load.warnings and not batches)


def test_artifact_zips_inside_a_zip(tmp_path):
    inner = {f"shard-{n}-of-3.zip": zipped({"r.xml": junit(t)}) for n, t in enumerate("ab", 1)}
    (batch,) = Importer()(lay(tmp_path, {"all.zip": zipped(inner)}) / "all.zip")
    assert [case.shard for case in batch.cases] == ["shard-1-of-3", "shard-2-of-3"]
    assert (batch.shards_seen, batch.facts.shards) == (2, 3)


def test_other_files_are_passed_over(tmp_path):
    others = {
        "coverage.xml": "<coverage/>",
        "package.json": '{"name": "shop"}',
        "build.log": "",
        "index.html": "<!doctype html>",
        "shot.png": b"\x89PNG\0",
        "trace.zip": zipped({"test.trace": "", "resources/a.json": ""}),
        "node_modules/x/r.xml": junit("!x"),
    }
    load = Importer()
    (batch,) = load(lay(tmp_path, others | {"r.xml": junit("a")}))
    assert (runs([batch]), batch.gaps, load.warnings) == (["a"], (), [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.xml", ""),
        ("b.xml", junit("b")[:-30]),
        ("b.xml", "<?xml vers"),
        ("b.json", SAMPLES["jest"][:200]),
        ("b.json", '{"numTo'),
        ("b.zip", zipped({"r.xml": junit("b")})[:-30]),
    ],
    ids=range(6),
)
def test_a_broken_report_is_named_and_leaves_a_gap(tmp_path, name, content):
    load = Importer()
    (batch,) = load(lay(tmp_path, {"a.xml": junit("a"), name: content}))
    assert name in batch.gaps[0]
    assert name in load.warnings[0]


def test_paths_with_nothing_to_read(tmp_path):
    lay(tmp_path, {"notes.txt": "hello", "logs/a.log": "", "s/segments/1/manifest.json": "{}"})
    load = Importer()
    assert load(*(tmp_path / name for name in ("absent", "logs", "notes.txt", "s"))) == []
    causes = ["absent does not exist", "logs holds no test reports", "notes.txt was not read"]
    assert all(c in w for c, w in zip(causes, load.warnings, strict=True))
    assert plan([tmp_path / "s"]).stores == [tmp_path / "s"]


def test_a_run_with_no_tests_is_incomplete(tmp_path):
    (batch,) = Importer()(lay(tmp_path, {"r.xml": junit()}))
    assert "holds no tests" in batch.gaps[0]


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_REPORT", 50)
    monkeypatch.setattr(discovery, "MAX_UNPACKED", 50)
    deep = zipped({})
    for _ in range(5):
        deep = zipped({"inner.zip": deep})
    load = Importer()
    assert load(lay(tmp_path, {"a.xml": junit("a"), "b.zip": zipped({"r.xml": junit("b")})})) == []
    assert ["2 GB" in load.warnings[0], "20 GB" in load.warnings[1]] == [True, True]
    monkeypatch.undo()
    assert load(lay(tmp_path / "deep", {"c.zip": deep})) == []
    assert "inside 4 other zips" in load.warnings[0]
