"""Ruby's `require`, and constants, which an autoloader finds by the names of files."""

from __future__ import annotations

import re

from whyred_triage.checkout.imports.data import COMMENT_LINE
from whyred_triage.checkout.imports.model import Link, Resolver
from whyred_triage.checkout.paths import basename, is_test, join, parent

REQUIRE = re.compile(
    r"""\b(require_relative|require|load|autoload[ (]+:\w+,)[ (]*["']([^"'\n#]+)["']"""
)
COMPUTED = re.compile(r"""(?<![.\w])require(?:_relative)?[ (]+(?:\w|"[^"\n]*#\{)""")
CONSTANT = re.compile(r"\b[A-Z]\w*+(?:::[A-Z]\w*+)*")
WORD_START = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
LOAD_PATH = ("", "lib", "spec", "test", "app", "src")


def _scan(text: str, _: str) -> tuple[list[tuple[str, str]], list[str], bool]:
    text = COMMENT_LINE.sub("", text)
    return REQUIRE.findall(text), sorted(set(CONSTANT.findall(text))), bool(COMPUTED.search(text))


class Ruby(Resolver):
    manifests = ("Gemfile", "Gemfile.lock", ".rspec", ".ruby-version")

    def links(self, path: str, test_file: str) -> list[Link]:
        requires, constants, computes = self.tree.parsed(path, _scan)
        links = [self._required(path, call, name.removesuffix(".rb")) for call, name in requires]
        for constant in constants:
            steps = _file_of(constant).split("/")
            # `Shop::Tax::RATE` is in the file of `Shop::Tax`.
            homes = (self._homes(steps[:length]) for length in range(len(steps), 0, -1))
            if files := next(filter(None, homes), ()):
                links.append(Link(constant, files))
            else:
                links.append(Link(constant, absent=(f"{steps[-1]}.rb",)))
        if computes:
            below = (file for file in self.tree.walk(parent(path)) if file.endswith(".rb"))
            links.append(Link("", tuple(f for f in below if not is_test(f)), incidental=True))
        return links

    def setup_files(self, test_file: str) -> list[str]:
        return self.around(test_file, "spec_helper.rb", "rails_helper.rb", "test_helper.rb")

    def owns(self, module: str) -> bool:
        top = module.partition("/")[0]
        return bool(self.tree.key(f"lib/{top}.rb"))

    def tests_named(self, classname: str, name: str) -> list[str]:
        """RSpec's class is the path with dots, and Minitest's is the file's in camel case."""
        return list(filter(is_test, self._homes(_file_of(classname).split("/"))))

    def _required(self, path: str, call: str, name: str) -> Link:
        if call == "require_relative":
            stem = join(parent(path), name)
            files, gone = list(filter(self.tree.key, [f"{stem}.rb"])), stem
        else:
            found = self.tree.ending(f"{join(name)}.rb")
            roots = {file: file.removesuffix(f"{join(name)}.rb").rstrip("/") for file in found}
            files = [file for file in found if basename(roots[file]) in LOAD_PATH]
            gone = join("lib", name)
        # What one file requires, every file sees.
        return Link(name, tuple(files), reexport=True, absent=() if files else (gone,))

    def _homes(self, steps: list[str]) -> tuple[str, ...]:
        """The files whose path ends with the most of these steps."""
        tails = ("/".join(steps[start:]) + ".rb" for start in range(len(steps)))
        return tuple(next(filter(None, map(self.tree.ending, tails)), ()))


def _file_of(constant: str) -> str:
    return re.sub(r"::|\.", "/", WORD_START.sub("_", constant)).lower()
