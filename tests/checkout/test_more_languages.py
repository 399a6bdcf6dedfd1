"""Rust, Ruby, PHP, C and C++: a test's file, what it reaches, and which function changed."""

import sys

import pytest

from checkout_support import blamed, changes_since, failing, opened, reach_of
from whyred_triage.checkout.outline import outline, syntax
from whyred_triage.diagnosis.model import Diagnosis

RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["tide"]',
    "tide/Cargo.toml": '[package]\nname = "tide-table"',
    "tide/src/lib.rs": "mod moon;\npub mod port;\nmod sun;\npub use crate::port::{depth::*, Port};",
    "tide/src/moon.rs": """
        // About the moon.
        pub fn pull(day: u32) -> u32 { day * 11 }
        pub fn spare() -> u32 { 99 }
        #[cfg(test)]
        mod tests {
            use super::*;
            /// Flaky, they say.
            #[tokio::test(flavor = "multi_thread")]
            async fn pulls() { assert_eq!(pull(1), 3); }
            #[flaky_test]
            fn wanes() {}
        }
        """,
    "tide/src/sun.rs": "pub fn pull() -> u32 { 98 }",
    "tide/src/port/depth.rs": "pub fn draught() -> u32 { super::super::moon::pull(22) }",
    "tide/src/port/mod.rs": """
        use crate::moon::pull as lift;
        pub mod depth;
        pub struct Port<T>(T);
        impl<T> Port<T> {
            pub fn height(&self) -> u32 { let lift = lift(33); lift }
            pub fn name(&self) -> u32 { 97 }
        }
        """,
    "tide/tests/high.rs": """
        use tide_table::{draught, Port};
        #[test]
        fn rises() { assert_eq!(Port(1).height(), draught()); }
        """,
}
RUBY = {
    "lib/tide.rb": 'require_relative "tide/sky"',
    "lib/tide/sky.rb": """
        module Tide
          # About the moon.
          class Moon
            class << self
              def pull(day) = day * 11
            end
            def spare; 99; end
          end
        end
        """,
    "app/models/tide/sea_port.rb": """
        class Tide::SeaPort
          DEPTH = 22
          def initialize; @base = 33; end
          def height
            pull = Tide::Moon.pull(DEPTH)
            pull + @base
          end
          def name; 97; end
        end
        """,
    "spec/spec_helper.rb": 'require "tide"',
    "spec/high_spec.rb": """
        require "tide"
        RSpec.describe Tide::SeaPort do
          let(:port) { described_class.new }
          context "at noon" do
            it("rises") { expect(port.height).to eq(3) }
            it("wanes", flaky: true) { }
            it("ebbs", flaky: false) { }
          end
        end
        """,
    "test/low_water_test.rb": """
        class LowWaterTest < Minitest::Test
          test "falls fast" do
            assert Tide::SeaPort.new.height
          end
        end
        """,
}
PHP = {
    "composer.json": r"""{"autoload": {"psr-4": {"Tide\\": "src/"}, "files": ["src/sea.php"]}}""",
    "src/sea.php": "<?php function depth() { return 22; }",
    "old/Sun.php": "<?php namespace Tide\\Sky; class Sun { const PULL = 33; const AGE = 97; }",
    "src/Sky/Moon.php": """
        <?php
        namespace Tide\\Sky;
        /** About the moon. */
        class Moon {
            public static function pull(int $day) { return $day * 11 + Sun::PULL; }
            public function spare() { return 99; }
        }
        """,
    "src/Port.php": """
        <?php
        namespace Tide;
        use Tide\\Sky\\{Moon as Luna};
        class Port { public function height() { return Luna::pull(depth()); } }
        """,
    "tests/HighTest.php": """
        <?php
        namespace Tide\\Tests;
        class HighTest extends TestCase {
            #[Test]
            public function rises() { $this->assertSame(3, (new \\Tide\\Port())->height()); }
            #[Group('flaky')]
            public function testWanes() {}
            /** @group flaky */
            public function testDrifts() {}
        }
        """,
}
CPP = {
    "include/tide/all.h": """
        #ifndef ALL_H
        #define ALL_H
        #define DEPTH (22 + 1)
        extern "C" { int pull(int day); }
        namespace tide {
        class Port { public: Port(); const int& height() const; int name(); };
        }
        #endif
        """,
    "src/moon.c": """
        /* About the moon. */
        int
        pull(int day)
        {
            return day * 11;
        }
        int spare(void) { return 99; }
        """,
    "src/harbour.cpp": """
        #include <tide/all.h>
        namespace tide {
        Port::Port() : base(33) {}
        const int& Port::height() const { return pull(DEPTH); }
        int Port::name() { return 97; }
        }
        """,
    "tests/high.cpp": """
        #include "tide/all.h"
        TEST_P(High, Rises) { EXPECT_EQ(tide::Port().height(), 3); }
        """,
    "tests/low.cpp": """
        #include "tide/all.h"
        TEST_CASE("falls fast", "[port]") { REQUIRE(pull(1) == 3); }
        TEST_CASE("wanes", "[port][flaky]") { }
        """,
    "tests/test_slack.c": "int pull(int);\nint main(void) { return pull(0); }",
}
RISES = {
    "rust": (RUST, failing("tide-table::high", "rises")),
    "ruby": (RUBY, failing("spec.high_spec", "Tide::SeaPort at noon rises")),
    "php": (PHP, failing("Tide.Tests.HighTest", 'rises with data set "a.b"')),
    "cpp": (CPP, failing("Noon/High.Rises/0", "Noon/High.Rises/0")),
}


def swap(repo, files, old, new):
    [path] = [path for path, text in files.items() if old in text]
    return repo.edit("Change", path, old, new)


@pytest.mark.parametrize("number", ["11", "22", "33"])
@pytest.mark.parametrize("language", RISES)
def test_what_the_test_calls_outranks_later_changes_beside_it(repo, language, number):
    files, case = RISES[language]
    green = repo.commit("Start", files)
    culprit = swap(repo, files, number, "44")
    swap(repo, files, "99", "55")
    swap(repo, files, "97", "66")
    comment = swap(repo, files, "About the", "On the")
    changes = changes_since(repo, green, case)
    assert blamed(changes)[0] == culprit
    assert [each.commit for each in changes.suspects if not each.used] == [comment]
    assert not reach_of(repo, case).weak


@pytest.mark.parametrize(
    ("files", "classname", "name", "where"),
    [
        (RUST, "tide-table", "moon::tests::pulls", "tide/src/moon.rs tests pulls"),
        (RUST, "moon::tests", "pulls", "tide/src/moon.rs tests pulls"),
        (RUBY, "LowWaterTest", "test_falls_fast",
         "test/low_water_test.rb LowWaterTest test_falls_fast"),
        (PHP, "Tide\\Tests\\HighTest", "rises", "tests/HighTest.php HighTest rises"),
        (CPP, "High", "Rises", "tests/high.cpp High Rises"),
        (CPP, "falls fast", "falls fast", "tests/low.cpp falls fast"),
        (CPP, "slack", "slack", "tests/test_slack.c"),
    ],
)  # fmt: skip
def test_a_test_is_found_from_its_names_alone(repo, files, classname, name, where):
    green = repo.commit("Start", files)
    culprit = swap(repo, files, "11", "44")
    swap(repo, files, "99", "55")
    reach = reach_of(repo, failing(classname, name))
    assert " ".join([reach.test_file, *reach.test_path]) == where
    assert blamed(changes_since(repo, green, failing(classname, name)))[0] == culprit


def test_a_framework_that_routes_requests_reaches_all_code(repo):
    repo.commit("Start", RUBY | {"spec/rails_helper.rb": 'require "rspec/rails"'})
    assert reach_of(repo, RISES["ruby"][1]).weak


@pytest.mark.parametrize(
    ("files", "classname", "name", "entry", "is_known"),
    [
        (RUST, "tide-table::high", "rises", "tide/tests/high.rs::rises", True),
        (RUST, "tide-table::high", "rises", "tide-table::high::rises", True),
        (RUST, "tide-table::high", "rises", "tide-table::low::rises", False),
        (RUST, "tide-table", "moon::tests::pulls", "tide/src/moon.rs::pulls", True),
        (RUST, "tide-table", "moon::tests::pulls", "tide/src/sun.rs::pulls", False),
        (RUST, "tide-table", "moon::tests::wanes", "", True),
        (RUBY, "spec.high_spec", "Tide::SeaPort at noon rises", "spec/high_spec.rb::rises", True),
        (RUBY, "spec.high_spec", "Tide::SeaPort at noon wanes", "", True),
        (RUBY, "spec.high_spec", "Tide::SeaPort at noon ebbs", "", False),
        (PHP, "Tide.Tests.HighTest", "rises with data set #1", "tests/HighTest.php::rises", True),
        (PHP, "Tide.Tests.HighTest", "testWanes", "", True),
        (PHP, "Tide.Tests.HighTest", "testDrifts", "", True),
        (PHP, "Tide.Tests.HighTest", "rises", "", False),
        (CPP, "High", "Rises", "tests/high.cpp::High.Rises", True),
        (CPP, "High.Rises", "High.Rises", "tests/high.cpp::Rises", True),
        (CPP, "wanes", "wanes", "", True),
        (CPP, "falls fast", "falls fast", "", False),
    ],
)
def test_quarantine(repo, files, classname, name, entry, is_known):
    repo.commit("Start", files | {".flaky": entry})
    case = failing(classname, name)
    with opened(repo.path) as checkout:
        found = checkout.quarantine(repo.head, case, checkout.reach(repo.head, case, Diagnosis()))
    assert bool(found) == is_known


@pytest.mark.parametrize(
    ("extension", "text"),
    [
        ("rs", "fn a() { vec![0; 3]; }"),
        ("rs", 'fn a() { r#"x 0"#; }'),
        ("rs", "#[cfg(v0)]\nimpl A { fn a() {} }"),
        ("rb", "def a\n  <<~X\n    0\n  X\nend"),
        ("rb", "def a; %w[a 0]; end"),
        ("php", "<?php function a() { return <<<X\n 0\n X; }"),
        ("c", "#if V > 0\nint a(void) { return 2; }\n#endif"),
        ("cpp", "#if V > 0\ntemplate <class T> T a() { return 2; }\n#endif"),
        ("cpp", "char a() { return '0'; }"),
    ],
)
def test_no_code_is_lost_from_an_outline(extension, text):
    one, other = (outline(each, extension) for each in (text, text.replace("0", "1")))
    assert [u.tokens for u in one.units.values()] != [u.tokens for u in other.units.values()]
    assert not one.flaw


def warnings_after(repo, files, case, changes):
    green = repo.commit("Start", files)
    culprit = repo.commit("Change", changes)
    with opened(repo.path) as checkout:
        reach = checkout.reach(repo.head, case, Diagnosis())
        assert blamed(checkout.changes(reach, green, repo.head)) == [culprit]
        return checkout.unparsed()


@pytest.mark.parametrize("suffix", "py ts java kt go rs rb php c cpp".split())
def test_files_that_do_not_parse_are_still_suspects_and_share_one_warning(repo, suffix):
    names = [f"a.{suffix}", f"b.{suffix}"]
    broken = dict.fromkeys(names, "<?php class ) = { ((")
    [warning] = warnings_after(repo, dict.fromkeys(names, ""), failing("a b", "c"), broken)
    assert all(name in warning for name in names)


def test_a_missing_grammar_names_its_package_and_leaves_the_lines(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_php", None)
    syntax._language.cache_clear()
    files = {name: f"{text} " for name, text in PHP.items()}  # that no cache has seen
    [warning] = warnings_after(repo, files, RISES["php"][1], {"src/Port.php": "<?php f(7);"})
    assert "pip install tree-sitter-php" in warning
