"""Tells a test that a deliberate rename left behind from one that caught a bug."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from itertools import product

from msgspec import Struct

from whyred_store.git import Git, display
from whyred_triage.checkout.browser import mentions, phrase_pattern
from whyred_triage.checkout.commits import Commit, Edit
from whyred_triage.checkout.edits import Change, Differ
from whyred_triage.checkout.files import Files
from whyred_triage.checkout.model import Reach, Rename
from whyred_triage.checkout.outline import outline
from whyred_triage.checkout.outline.model import MEMBER, NUMBER, SYNTAX, TEXT, WORD, Unit
from whyred_triage.checkout.paths import (
    PROSE,
    basename,
    extension,
    is_code,
    is_product,
    is_test,
    stem,
)
from whyred_triage.diagnosis.model import Diagnosis

RENAMING = re.compile(r"\brenam|\bbreaking\b|^\w+(?:\([^()]*\))?!:", re.IGNORECASE)
REMOVING = re.compile(r"\b(?:remov|drop|delet|retir|deprecat)", re.IGNORECASE)
SELECTING = re.compile(r"\b(?:test[- ]?ids?|selectors?)\b", re.IGNORECASE)
REWORDING = re.compile(r"\b(?:renam|reword|relabel|rephras)", re.IGNORECASE)
WORDING = re.compile(r"\b(?:text|label|wording|copy|title|says?|reads?|calls?)\b", re.IGNORECASE)
#: A piece of markup: text between tags, or an attribute's value.
PIECE = re.compile(r"""[<>"]|(?<!\w)'|'(?!\w)""")
MOST_FILES, MOST_TOKENS = 100, 3000


class Swap(Struct, frozen=True):
    old: str
    new: str
    path: str
    #: It is certainly a name (of a function, field or module), where a string may be a value.
    is_name: bool
    #: How code spells it: in quotes (TEXT), after a dot (MEMBER), or bare.
    spelling: str = ""


class Renames:
    """The names that one commit replaced or removed, and whether it meant to."""

    def __init__(self, commit: Commit, after: Files, differ: Differ, git: Git) -> None:
        self._commit, self._after, self._differ, self._git = commit, after, differ, git
        self._edits = commit.edits[:MOST_FILES] if len(commit.parents) == 1 else ()
        self._users: dict[Swap, list[str]] = {}

    def left_behind(self, reach: Reach, now: Files, diagnosis: Diagnosis) -> Rename | None:
        if reach.raised_in and is_product(reach.raised_in[0]):
            return None  # product code tripped over the change
        if (seen := reach.recording) and (seen.failed or seen.exceptions):
            return None  # the page broke, so it may lack the element for that reason
        if reworded := self._reworded(reach):
            return reworded
        failing = [frame.source for frame in diagnosis.frames if not frame.library][-1:]
        about = _words(" ".join([diagnosis.message[:5000], *failing]))
        if not any(failing):
            about |= _words(_failing_line(now, reach, diagnosis))
        for swap in self._swaps:
            if (
                swap.old in about
                and (swap.path in reach.files or reach.weak or not self._after.key(swap.path))
                and _test_uses(now, reach, swap.old)
                and self._is_meant(swap)
                and not self._product_uses(swap, reach)
            ):
                return Rename(display(swap.old), display(swap.new), display(swap.path))
        return None

    def _reworded(self, reach: Reach) -> Rename | None:
        """A text or selector that a browser test looks for, and that was replaced on purpose."""
        edits = [edit for edit in self._edits if is_product(edit.path)]
        for old, edit in product(reach.sought, edits):
            for change in self._differ.changes(edit):
                new = _new_phrase(change, old)
                swap = Swap(old, new, edit.path, is_name=False, spelling=TEXT)
                if new and self._is_announced(swap) and not self._still_selected(swap):
                    return Rename(display(old), display(new), display(edit.path))
        return None

    def _is_announced(self, swap: Swap) -> bool:
        old, new = phrase_pattern(swap.old), phrase_pattern(swap.new)
        for note in self._notes:
            is_quoted = re.search(rf"(?i)[\"'`“]{re.escape(swap.new)}[\"'`”]", note)
            if new.search(note) and (is_quoted or old.search(note) or WORDING.search(note)):
                return True
            is_about = any(each.search(note) for each in (old, new, WORDING))
            if is_about and REWORDING.search(note) and not _is_slip(swap.old, swap.new):
                return True
        tests = (edit for edit in self._edits if not is_product(edit.path))
        changes = (change for edit in tests for change in self._differ.changes(edit))
        return any(_new_phrase(change, swap.old) == swap.new for change in changes)

    def _still_selected(self, swap: Swap) -> bool:
        """Whether a script or a style still asks for the old id or class."""
        options = ("-l", "-z", "-F", "-I", "--no-textconv", "--no-color")
        forms = [f"#{swap.old}", f"'.{swap.old}", f'".{swap.old}', f"={swap.old}]"]
        forms += (f for q in "'\"" for f in (f"Id({q}{swap.old}{q}", f"={q}{swap.old}{q}]"))
        patterns = (word for form in forms for word in ("-e", form))
        hits = self._git.ask("grep", *options, *patterns, self._commit.sha, "--").split("\0")
        return any(is_product(hit.partition(":")[2]) for hit in hits if hit)

    @cached_property
    def _swaps(self) -> list[Swap]:
        swaps = (swap for edit in self._edits if is_product(edit.path) for swap in self._in(edit))
        return sorted(dict.fromkeys(swaps), key=lambda swap: (not swap.new, not swap.is_name))

    def _in(self, edit: Edit) -> Iterator[Swap]:
        old, new = basename(stem(edit.renamed_from)), basename(stem(edit.path))
        if old and old != new:
            yield Swap(old, new, edit.renamed_from, is_name=True)
        changes = self._differ.changes(edit)
        added = [change.unit for change in changes if not change.old]
        for change in changes:
            unit = change.unit
            if change.old and change.new:
                yield from _replacements(change, edit.path)
            elif change.old and unit.place and unit.kind != "import":
                spelling = TEXT if unit.kind == "key" else MEMBER if unit.place[1:] else ""
                yield Swap(unit.name, _successor(unit, added), edit.path, True, spelling)

    @cached_property
    def _notes(self) -> list[str]:
        """What the author wrote about the commit: its message, and new lines of prose."""
        notes = [self._commit.message]
        for edit in self._edits:
            if PROSE.search(edit.path):
                texts = (self._after.contents.text(b) or "" for b in (edit.before[0], edit.after))
                before, after = (set(text.splitlines()) for text in texts)
                notes += after - before
        return notes

    def _is_meant(self, swap: Swap) -> bool:
        old, new = swap.old, swap.new
        notes = [(note, _words(note)) for note in self._notes]
        if not new:
            return any(old in words and REMOVING.search(note) for note, words in notes)
        if any(
            {old, new} <= words and (swap.is_name or _quotes(note, swap)) for note, words in notes
        ):
            return True
        if _is_slip(old, new):
            return False
        for note, words in notes:
            if RENAMING.search(note) and (swap.is_name or words & {old, new}):
                return True
            if swap.spelling == TEXT and SELECTING.search(note):
                return True
        return self._is_consistent(swap) or self._is_redefined_and_used(swap)

    def _is_redefined_and_used(self, swap: Swap) -> bool:
        """A definition took the new name, and so did a use of it in the same file."""
        edits = (edit for edit in self._edits if edit.path == swap.path)
        changes = [change for edit in edits for change in self._differ.changes(edit)]
        gone = {c.unit.name for c in changes if not c.new and c.unit.kind != "key"}
        come = {c.unit.name for c in changes if not c.old}
        edited = (c for c in changes if c.old and c.new)
        replaced = {(s.old, s.new) for c in edited for s in _replacements(c, swap.path)}
        return swap.old in gone and swap.new in come and (swap.old, swap.new) in replaced

    def _is_consistent(self, swap: Swap) -> bool:
        """The same swap in another test, or for a name in another file."""
        return any(
            (other.old, other.new) == (swap.old, swap.new)
            for edit in self._edits
            if edit.path != swap.path and (swap.is_name or is_test(edit.path))
            for other in self._in(edit)
        )

    def _product_uses(self, swap: Swap, reach: Reach) -> bool:
        if swap not in self._users:
            options = ("-l", "-z", "-w", "-F", "-I", "--no-textconv", "--no-color", "-e", swap.old)
            hits = self._git.ask("grep", *options, self._commit.sha, "--").split("\0")
            paths = [hit.partition(":")[2] for hit in hits if hit]
            if not paths:  # not even the test has it, so the search failed
                return True
            self._users[swap] = [path for path in paths if is_product(path)][:MOST_FILES]
        module = basename(stem(swap.path)).lower()
        for path in self._users[swap]:
            text = (self._after.text(path) or "").lower()
            related = path == swap.path or path in reach.files or module in text
            if (related or (reach.weak and "-" in swap.old)) and self._mentions(path, swap):
                return True
        return False

    def _mentions(self, path: str, swap: Swap) -> bool:
        spellings = {swap.spelling + swap.old, TEXT + swap.old}
        if swap.spelling != TEXT or extension(path) != "py":  # in Python a key is no attribute
            spellings.add(MEMBER + swap.old)
        # In markup, a selector or a template, but not as a word in a sentence.
        embedded = re.compile(rf"(?<![\w -]){re.escape(swap.old)}(?![\w -])")
        for unit in self._after.parsed(path, outline).units.values():
            tokens = set(unit.tokens) - unit.local_names
            texts = (token[1:] for token in tokens if token[0] == TEXT and swap.spelling == TEXT)
            named = unit.kind in ("import", "key") and swap.old in _words(
                " ".join((unit.name, *unit.origin))
            )
            if named or tokens & spellings or any(map(embedded.search, texts)):
                return True
        return False


def _new_phrase(change: Change, old: str) -> str:
    """The text or attribute that stands where the phrase stood."""
    if len(mentions(change.old, old)) <= len(mentions(change.new, old)):
        return ""
    before, after = (
        [p.strip() for t in unit.tokens if t[0] == TEXT for p in PIECE.split(t[1:]) if p.strip()]
        for unit in (change.old or change.unit, change.new or change.unit)
    )
    pattern = phrase_pattern(old)
    return next((new for was, new, _ in _aligned(before, after) if pattern.search(was)), "")


def _words(text: str) -> set[str]:
    return set(WORD.findall(text))


def _quotes(note: str, swap: Swap) -> bool:
    """Whether prose means the two as names, and does not just happen to use both words."""
    between = rf"{re.escape(swap.old)}\b.{{0,30}}(?:\bnow\b|\bto\b|\bbecomes\b|\bwith\b|->|→)"
    return bool(RENAMING.search(note) or f"`{swap.new}`" in note or re.search(between, note))


def _is_slip(old: str, new: str) -> bool:
    """A change of letter case or of a single letter, or two letters swapped."""
    if old.lower() == new.lower() or sorted(old) == sorted(new):
        return True
    matched = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
    return max(len(old), len(new)) - matched <= 1


def _successor(removed: Unit, added: list[Unit]) -> str:
    for unit in added:
        if unit.kind == removed.kind and unit.place[:-1] == removed.place[:-1]:
            old, new = removed.tokens[:MOST_TOKENS], unit.tokens[:MOST_TOKENS]
            if SequenceMatcher(None, old, new, autojunk=False).quick_ratio() > 0.8:
                return unit.name
    return ""


def _replacements(change: Change, path: str) -> Iterator[Swap]:
    assert change.old
    assert change.new
    for old, new, following in _aligned(change.old.tokens, change.new.tokens):
        if old[0] in (SYNTAX, NUMBER) or new[0] in (SYNTAX, NUMBER):
            continue
        if TEXT not in (old[0], new[0]):
            if old not in change.old.local_names and (old[0] == MEMBER) == (new[0] == MEMBER):
                spelling = MEMBER if old[0] == MEMBER else ""
                yield Swap(old.lstrip(MEMBER), new.lstrip(MEMBER), path, True, spelling)
            continue
        is_key = old[1:].isidentifier() and is_code(path) and following
        for word, successor, _ in _aligned(WORD.findall(old), WORD.findall(new)):
            # `{name}` in a message is filled in by product code, not chosen by the test.
            if not word.isdigit() and not re.search(rf"[{{%(] ?{re.escape(word)}\b", old):
                yield Swap(word, successor, path, is_key, TEXT)


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[str, str, bool]]:
    """Tokens replaced one for one, and whether each is a key of a dictionary."""
    matcher = SequenceMatcher(None, old[:MOST_TOKENS], new[:MOST_TOKENS], autojunk=len(old) > 500)
    for action, start, end, new_start, new_end in matcher.get_opcodes():
        if action == "replace" and end - start == new_end - new_start:
            for index, token in enumerate(new[new_start:new_end], start):
                syntax = next((t for t in reversed(old[:index]) if t[0] == SYNTAX), "")
                yield old[index], token, syntax in ("<keys", "<slice")


def _failing_line(now: Files, reach: Reach, diagnosis: Diagnosis) -> str:
    name = basename(reach.test_file)
    numbers = [f.line for f in diagnosis.frames if f.line and basename(f.path) == name]
    lines = (now.text(reach.test_file) or "").split("\n")
    return "".join(lines[number - 1] for number in numbers[-1:] if number <= len(lines))


def _test_uses(now: Files, reach: Reach, name: str) -> bool:
    """Whether the test, or a helper in its trace, still has the name in its code."""
    for path in {reach.test_file, *(path for path in reach.traced if not is_product(path))}:
        for unit in now.parsed(path, outline).units.values():
            is_other_test = unit.kind == "test" and reach.test_path not in ((), unit.place)
            if not is_other_test and any(name in _words(t) for t in unit.tokens if name in t):
                return True
    return False
