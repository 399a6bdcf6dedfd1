import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest

from checkout_support import CART, TESTS, UNITS, blamed, changes_since, failing, opened, reach_of
from whyred_triage.checkout import calls, memory
from whyred_triage.checkout.files import Contents, Files
from whyred_triage.checkout.graph import Graph
from whyred_triage.checkout.memory import Memory
from whyred_triage.checkout.outline import outline
from whyred_triage.diagnosis.model import Diagnosis

SCRIPT = "export class Cart { add(n) { return n + 1 } }\nsetUp()\n"


def cache_file():
    return Path(os.environ["XDG_CACHE_HOME"], "whyred", "parsed", "blobs.sqlite")


def maker() -> bytes:
    return b""


def keep(*entry):
    writer = Memory()
    writer.put(*entry)
    writer.save()


def contents_of(parsed):
    units = [(u.place, u.kind, u.line, u.tokens, u.marks, u.origin) for u in parsed.units.values()]
    members = {place: [unit.place for unit in found] for place, found in parsed.members.items()}
    return units, members, list(parsed.named), parsed.steps, parsed.body is parsed.units[()]


@pytest.fixture
def broken(shop):
    green = shop.head
    culprit = shop.edit("Round down", UNITS, "-(-grams // 1000)", "grams // 1000")
    shop.edit("Rename a key", CART, '"total"', '"sum"')
    return shop, green, culprit


def test_a_second_judgement_needs_no_blob(broken):
    shop, green, culprit = broken
    first = changes_since(shop, green)
    for path in (UNITS, CART):
        for commit in (green, "HEAD"):
            blob = shop.git("rev-parse", f"{commit}:{path}")
            (shop.path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    assert blamed(first)[0] == culprit
    assert changes_since(shop, green) == first


def test_a_second_judgement_follows_no_import_and_no_call(broken, monkeypatch):
    shop, green, _ = broken
    shop.commit("Drop the package's marker", {"src/shop/__init__.py": None})
    first = reach_of(shop), changes_since(shop, green)
    monkeypatch.setattr(Graph, "_spread", None)
    monkeypatch.setattr(calls.Tracer, "_follow", None)
    assert (reach_of(shop), changes_since(shop, green)) == first


def test_a_later_commit_has_its_own_reach_and_calls(broken):
    shop, green, _ = broken
    assert changes_since(shop, green).suspects[0].tie == "test_postage → postage → kilos"
    shop.edit("Weigh nothing", CART, "kilos(self.grams)", "1")
    assert not any("kilos" in each.tie for each in changes_since(shop, green).suspects)
    assert UNITS in reach_of(shop).files
    shop.edit("Import nothing", CART, "from .units import kilos", "")
    assert UNITS not in reach_of(shop).files


def test_each_test_has_its_own_calls(broken):
    shop, green, culprit = broken
    assert blamed(changes_since(shop, green))[0] == culprit
    assert blamed(changes_since(shop, green, failing(name="test_label")))[0] != culprit


def test_the_reach_in_the_working_tree_is_never_remembered(shop):
    for imported, is_reached in (("cart", True), ("other", False)):
        shop.write({TESTS: f"from shop.{imported} import a"})
        with opened(shop.path) as checkout:
            assert (CART in checkout.reach("", failing(), Diagnosis()).files) == is_reached


@pytest.mark.parametrize(
    ("text", "extension"),
    [
        ("from typing import Any\n@mark('a')\nclass A:\n    def f(self): 1\nrun()\n", "py"),
        ("def broken(:\n", "py"),
        (SCRIPT, "ts"),
        ('{"a": {"b": [1]}}', "json"),
    ],
)
def test_an_outline_comes_back_as_it_was(text, extension):
    keep(outline, "blob", outline(text, extension))
    assert contents_of(Memory().get(outline, "blob")) == contents_of(outline(text, extension))


def test_steps_are_the_same_in_every_process():
    code = f"from {outline.__module__} import outline; print(outline('run()', 'py').steps)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == str(outline("run()", "py").steps)


def test_the_working_tree_is_never_remembered(shop):
    for name in ("one", "two"):
        shop.write({UNITS: f"def {name}(): pass"})
        assert name in Files(Contents(shop.path, None), "", "").parsed(UNITS, outline).named


@pytest.mark.parametrize("path", [CART, "src/shop", "src"])
def test_an_object_that_is_fetched_later_is_read_then(shop, path):
    blob = shop.git("rev-parse", f"HEAD:{path}")
    file = shop.path / ".git" / "objects" / blob[:2] / blob[2:]
    aside = file.rename(shop.path / ".git" / "aside")
    assert UNITS not in reach_of(shop).files
    aside.rename(file)
    assert UNITS in reach_of(shop).files


def test_half_a_character_in_the_code_stops_nothing(shop):
    green = shop.head
    culprit = shop.edit("Mark it", UNITS, "-(-grams // 1000)", r'"\ud800"')
    assert blamed(changes_since(shop, green)) == [culprit]


@pytest.mark.parametrize("value", ["x'00'", "7", "(SELECT value FROM kept LIMIT 1)"])
def test_damaged_entries_change_no_answer(broken, value):
    shop, green, _ = broken
    first = changes_since(shop, green)
    with closing(sqlite3.connect(cache_file())) as database, database:
        assert database.execute(f"UPDATE kept SET value = {value}").rowcount
    assert changes_since(shop, green) == first


def test_a_damaged_file_is_replaced():
    cache_file().parent.mkdir(parents=True)
    cache_file().write_bytes(b"no database" * 500)
    assert Memory().get(maker, "a") is None
    keep(maker, "a", b"kept")
    assert Memory().get(maker, "a") == b"kept"


def test_a_cache_that_cannot_be_made_changes_no_answer(broken):
    shop, green, culprit = broken
    Path(os.environ["XDG_CACHE_HOME"]).write_text("a file")
    assert blamed(changes_since(shop, green))[0] == culprit


def test_another_writer_holds_nothing_up(broken):
    shop, green, culprit = broken
    keep(maker, "a", b"")
    with closing(sqlite3.connect(cache_file())) as other, opened(shop.path):
        other.execute("BEGIN IMMEDIATE")
        assert blamed(changes_since(shop, green))[0] == culprit


def test_a_newly_installed_grammar_makes_entries_stale(tmp_path, monkeypatch, request):
    keep(maker, "a", b"kept")
    (tmp_path / "tree_sitter_cobol-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert Memory().get(maker, "a") == b"kept"
    memory._version.cache_clear()
    request.addfinalizer(memory._version.cache_clear)
    assert Memory().get(maker, "a") is None


def test_a_process_that_was_upgraded_as_it_ran_shares_no_entry(monkeypatch, request):
    request.addfinalizer(memory._version.cache_clear)
    with monkeypatch.context() as older_than_its_code:
        older_than_its_code.setattr(memory, "LOADED_AT", 1.0)
        memory._version.cache_clear()
        keep(maker, "a", b"kept")
    memory._version.cache_clear()
    assert Memory().get(maker, "a") is None


def test_an_edit_of_any_code_that_makes_entries_makes_them_stale():
    graph = grimp.build_graph("whyred_triage", "whyred_store", cache_dir=None)
    makers = (f"whyred_triage.{name}" for name in ("checkout", "diagnosis"))
    used = set().union(*(graph.find_upstream_modules(each, as_package=True) for each in makers))
    assert "whyred_store.runners" in used
    assert {Path(find_spec(module).origin) for module in used} <= set(memory.source_files())


def test_a_full_cache_drops_its_oldest_entries(monkeypatch):
    monkeypatch.setattr(memory, "MOST_BYTES", 200_000)
    kept = Memory()
    for number in range(100):
        kept.put(maker, str(number), os.urandom(10_000))
        kept.save()
    assert kept.get(maker, "0") is None
    assert kept.get(maker, "98") or kept.get(maker, "99")
    del kept
    assert 0 < cache_file().stat().st_size <= 200_000
