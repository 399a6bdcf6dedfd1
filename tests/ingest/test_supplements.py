"""Packages and coverage: how they are read, whose they are, and that the store keeps them."""

import shutil
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from whyred_store.collector import run_once
from whyred_store.history import History
from whyred_store.importing import archive, import_plan
from whyred_store.ingest import plan, read
from whyred_store.ingest.packages import parse_packages

LCOV = "TN:test_a\nSF:a.c\nFN:1,main\nFNDA:1,main\nend_of_record\n"


def report(day):
    case = '<testcase classname="c" name="test_a"/>'
    return f'<testsuite timestamp="2026-03-{day:02}T02:00:00">{case}</testsuite>'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def supplements(*paths):
    readings = [read(source) for source in plan(paths).sources]
    assert not [gap for each in readings for batch in each.batches for gap in batch.gaps]
    return [batch.supplement for each in readings for batch in each.batches]


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("# frozen\n-e .\nA_b[x]==1.0rc1 ; os_name == 'nt'\r\n", [("pip", "A_b", "1.0rc1")]),
        ("a @ file:///tmp/a\nb @ https://h.test/b.zip", [("pip", "b", "https://h.test/b.zip")]),
        ('[{"name": "a", "version": "1"}]', [("pip", "a", "1")]),
        ("h.test/me\nh.test/a v1.0.0 => h.test/b v1.2.0\n", [("go", "h.test/a", "v1.2.0")]),
        ("h.test/a v1.0.0 => ../a\n", [("go", "h.test/a", "v1.0.0")]),
        (
            "├─┬ @s/a@1.0.0\n│ └── b@2.0.0 deduped",
            [("npm", "@s/a", "1.0.0"), ("npm", "b", "2.0.0")],
        ),
        (
            'npm warn old\n{"version": "9", "dependencies": {"gone": {"missing": true},\n'
            '"a": {"version": "1", "dependencies": {"b": {"version": "2"}}}}}\nc==3\n',
            [("npm", "a", "1"), ("npm", "b", "2"), ("pip", "c", "3")],
        ),
        ('[{"path": "/w", "devDependencies": {"a": {"version": "1"}}}]', [("npm", "a", "1")]),
    ],
)
def test_what_each_tool_prints(text, listed):
    assert parse_packages(text) == listed


def test_a_password_in_an_address_is_not_kept():
    [(_, _, version)] = parse_packages("a @ git+https://ci:s3cr3tpassw0rd@h.test/a@1f")
    assert "s3cr3t" not in version


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("packages.txt", "", "names no package"),
        ("packages.json", '{"dependencies": {"a', "JSON is damaged"),
        ("lcov.info", LCOV + "SF:b.c\nDA:1", "damaged"),
        ("lcov.info", LCOV.replace("FN:1", "FN:x"), "damaged"),
        ("lcov.info", LCOV.replace("test_a", ""), "does not say which test"),
        (".coverage", "garbage", "damaged"),
    ],
)
def test_a_bad_file_is_told_and_leaves_no_gap(tmp_path, name, text, told):
    [source] = plan([write(tmp_path, {"junit.xml": report(1), name: text})]).sources
    reading = read(source)
    [warning] = reading.warnings
    assert name in warning
    assert told in warning
    assert reading.batches[0].gaps == ()


def test_they_are_found_in_a_folder_a_zip_a_glob_and_beside_a_named_report(tmp_path):
    folder = write(tmp_path / "r", {"junit.xml": report(1), "packages.txt": "a==1", "x.info": LCOV})
    zipped = tmp_path / shutil.make_archive(str(tmp_path / "z"), "zip", folder)
    for paths in ([folder], [zipped], sorted(folder.iterdir()), [folder / "junit.xml"]):
        [found] = supplements(*paths)
        assert found.packages == {"": {"pip": {"a": ("1",)}}}
        assert list(found.coverage.tests) == ["test_a"]
        assert plan(paths).warnings == []


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_lcov_is_known_by_its_content_whatever_ends_its_lines(tmp_path, ending):
    files = {"junit.xml": report(1), "traced": LCOV.replace("\n", ending)}
    [found] = supplements(write(tmp_path, files))
    assert list(found.coverage.tests) == ["test_a"]


def test_each_leg_has_its_own_packages(tmp_path):
    for leg, version in (("linux", 1), ("windows", 2)):
        write(tmp_path / leg, {"junit.xml": report(1), "packages.txt": f"a=={version}"})
    [found] = supplements(tmp_path)
    assert found.packages == {"linux": {"pip": {"a": ("1",)}}, "windows": {"pip": {"a": ("2",)}}}


def test_one_list_among_many_nights_is_the_newest_nights(tmp_path):
    nights = {f"junit-2026-03-0{day}.xml": report(day) for day in (1, 2)}
    write(tmp_path, nights | {"packages.txt": "a==1", "no-report/packages.txt": "b==1"})
    found = [each.packages for each in supplements(tmp_path)]
    assert found == [{}, {"": {"pip": {"a": ("1",)}}}]


def kept(store):
    with closing(History(store)) as history:
        origins = [run.batches[0].origin for run in history.runs]
        found = [(history.packages(o.packages), history.coverage(o.covered)) for o in origins]
        assert history.events() == []
        return [(p[""]["pip"]["a"][0], bool(c)) for p, c in found if p], history.snapshot.warnings


def test_import_archive_and_merge_carry_them(tmp_path):
    runs, store, attic = tmp_path / "runs", tmp_path / "store", tmp_path / "attic"
    for day, version in enumerate("122", 1):
        files = {"junit.xml": report(day), "packages.txt": f"a=={version}", "lcov.info": LCOV}
        write(runs / f"2026-03-0{day}", files)
    import_plan(plan([runs]), store)
    one, two = ("1", True), ("2", True)
    assert kept(store) == ([one, two, two], [])
    archive(store, datetime(2026, 3, 3, tzinfo=UTC), attic)
    assert (kept(store), kept(attic)) == (([two], []), ([one, two], []))
    assert len(list((store / "attachments").iterdir())) == 2
    import_plan(plan([attic]), store)
    assert kept(store) == ([one, two, two], [])
    shutil.rmtree(store / "attachments")
    with closing(History(store)) as history:
        assert (len(history.runs), history.snapshot.warnings) == (3, [])
    assert "missing or damaged" in kept(store)[1][0]


def test_the_collector_lists_what_is_installed_and_takes_only_fresh_files(tmp_path):
    lock = '{"packages": {"node_modules/a/node_modules/@s/b": {"version": "2.0.0"}}}'
    files = {"test_a.py": "def test_a():\n    pass\n", "node_modules/.package-lock.json": lock}
    write(tmp_path, files | {"packages.txt": "stale==1"})
    command = [sys.executable, "-m", "pytest", "--cov=.", "--cov-context=test"]
    found = run_once(command, tmp_path).batch.supplement
    assert found.packages[""]["pip"]["pytest"] == (pytest.__version__,)
    assert found.packages[""]["npm"] == {"@s/b": ("2.0.0",)}
    assert "test_a.py::test_a" in found.coverage.tests
    assert run_once(command[:3], tmp_path).batch.supplement.coverage is None
