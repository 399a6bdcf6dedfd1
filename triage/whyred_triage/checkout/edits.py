"""What the commits of a stretch did to each file, unit by unit, less what they took back."""

from __future__ import annotations

from collections import Counter
from functools import cache, cached_property, lru_cache

from msgspec import Struct

from whyred_triage.checkout.commits import Commit, Edit, Stretch
from whyred_triage.checkout.files import Contents
from whyred_triage.checkout.outline import changed_parts, outline
from whyred_triage.checkout.outline.model import MEMBER, Outline, Place, Unit, kept_steps, words_of
from whyred_triage.checkout.paths import extension, is_product

#: Of one file's edits in a stretch, older ones are not parsed and count as changes of code.
MOST_PARSED = 40
#: Stands among the places of a file's changes for its order.
ORDER = ("<order",)
#: Tokens that move when an expression is given a name.
FRAMING = frozenset({"<Return", "<value", "<end", "<return_statement", "<return"})
ASSIGNING = FRAMING | frozenset(
    {"<Assign", "<targets", "<lexical_declaration", "<variable_declarator", "<const", "<let", "<="}
)
BRANCHING = frozenset({"<If", "<Return", "<Raise", "<Try", "<if", "<return", "<throw", "<try"})
LOGGING = frozenset({"log", "logger", "logging", "LOG", "LOGGER", "_log", "console", "print"})


class Change(Struct, frozen=True, eq=False):
    """One unit before and after a commit. None where it did not exist."""

    unit: Unit
    old: Unit | None
    new: Unit | None
    #: The words and values that came or went.
    words: frozenset[str] = frozenset()
    #: Something was taken away or replaced, not only inserted.
    rewrites: bool = True
    #: It only gained logging or a local variable, which seldom breaks anything.
    idle: bool = False


class Touch(Struct, eq=False):
    """One commit's standing changes to one file. With none, only comments or layout changed."""

    commit: Commit
    edit: Edit
    changes: list[Change]
    #: Its position in the stretch, 0 being the newest.
    age: int


class Differ:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.changes = lru_cache(20_000)(self._changes)

    def outline(self, blob: str, path: str) -> Outline:
        result = self._contents.parsed(blob, path, outline) if blob else Outline()
        if result.flaw:
            self._contents.flaws[path] = result.flaw
        return result

    def _changes(self, edit: Edit) -> list[Change]:
        memory = self._contents.memory
        subject = f"{edit.before} {edit.after} {edit.path}"
        if (changes := memory.get(Differ._read, subject)) is not None:
            return changes
        blobs = [blob for blob in (*edit.before, edit.after) if blob]
        if any(self._contents.text(blob) is None for blob in blobs):  # a submodule, or not fetched
            return [_unread(edit)]
        changes = self._read(edit)
        if edit.path not in self._contents.flaws:  # or the next run would not warn of it
            memory.put(Differ._read, subject, changes)
        return changes

    def _outlines(self, before: str, edit: Edit) -> tuple[Outline, Outline]:
        old, new = self._contents.text(before), self._contents.text(edit.after)
        parts = changed_parts(old, new, extension(edit.path)) if old and new else None
        return parts or (self.outline(before, edit.path), self.outline(edit.after, edit.path))

    def _read(self, edit: Edit) -> list[Change]:
        first, *others = (_compare(*self._outlines(blob, edit)) for blob in edit.before)
        # A merge is answerable only for what it took from neither side.
        changes = [c for place, c in first.items() if all(place in other for other in others)]
        comes_or_goes = not others and not (edit.before[0] and edit.after)
        return changes or ([_unread(edit)] if comes_or_goes else [])


class Edits:
    """A stretch's edits by file, each under the name that the file has at the end."""

    def __init__(self, stretch: Stretch, differ: Differ) -> None:
        self.stretch = stretch
        self._differ = differ
        self.touches = cache(self._touches)
        self.by_path: dict[str, list[tuple[int, Commit, Edit]]] = {}
        #: Files that are no longer there, with the commit that deleted or moved each.
        self.gone: dict[str, Touch] = {}
        present: set[str] = set()
        final_names: dict[str, str] = {}
        for age, commit in enumerate(stretch.commits):
            for edit in commit.edits:
                path = final_names.get(edit.path, edit.path)
                self.by_path.setdefault(path, []).append((age, commit, edit))
                lost = edit.renamed_from or ("" if edit.after else edit.path)
                if lost and lost not in present:
                    self.gone.setdefault(lost, Touch(commit, edit, [], age))
                if edit.renamed_from:
                    final_names[edit.renamed_from] = path
                present.add(edit.path)

    @cached_property
    def product(self) -> list[str]:
        """The product files edited, the latest first."""
        return [path for path in self.by_path if is_product(path)]

    def _touches(self, path: str) -> list[Touch]:
        parsed = [
            Touch(commit, edit, list(self._differ.changes(edit)), age)
            for age, commit, edit in self.by_path[path][:MOST_PARSED]
        ]
        return _standing([*parsed, *self.unread(path, MOST_PARSED)][::-1])

    def unread(self, path: str, start: int = 0) -> list[Touch]:
        """As `touches`, for a file that is not worth parsing."""
        return [
            Touch(commit, edit, [_unread(edit)], age)
            for age, commit, edit in self.by_path[path][start:]
        ]


def _unread(edit: Edit) -> Change:
    old, new = (
        Unit((), "body", tokens=[f"<{b}"], implicit=True) for b in (edit.before[0], edit.after)
    )
    return Change(new, old, new)


def _compare(before: Outline, after: Outline) -> dict[Place, Change]:
    changes = {}
    for place, unit in (before.units | after.units).items():
        old, new = before.units.get(place), after.units.get(place)
        if old and new and (old.tokens == new.tokens or _renames_locals(old, new)):
            continue
        was, now = Counter(_tokens(old)), Counter(_tokens(new))
        words = words_of(was - now) ^ words_of(now - was)
        if not (old and new) or unit.kind == "key":
            words |= words_of(place[-1:] if unit.name else ())
        rewrites = bool(old and (not new or not _is_within(old.tokens, new.tokens)))
        idle = bool(old) and not rewrites and _is_idle(now - was, unit)
        changes[place] = Change(unit, old, new, frozenset(words), rewrites, idle)
    if reordering := _reordering(before, after):
        changes[ORDER] = reordering
    return changes


def _reordering(before: Outline, after: Outline) -> Change | None:
    """A change to the whole file, if steps that it had and still has run in another order."""
    old, new = (Unit((), "order", tokens=t, implicit=True) for t in kept_steps(before, after))
    return None if old.tokens == new.tokens else Change(new, old, new)


def _tokens(unit: Unit | None) -> list[str]:
    return unit.tokens if unit else []


def _is_within(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(token in rest for token in part if token not in FRAMING)


def _is_idle(inserted: Counter[str], unit: Unit) -> bool:
    if any(token.lstrip(MEMBER) in LOGGING for token in inserted):
        return BRANCHING.isdisjoint(inserted)
    named = not unit.local_names.isdisjoint(inserted)
    return named and all(token in unit.local_names or token in ASSIGNING for token in inserted)


def _renames_locals(old: Unit, new: Unit) -> bool:
    if len(old.tokens) != len(new.tokens) or old.kind not in ("function", "test"):
        return False
    if "<Global" in old.tokens or "<Nonlocal" in old.tokens:
        return False
    pairs = set(zip(old.tokens, new.tokens, strict=True))
    one_to_one = len(pairs) == len(set(old.tokens)) == len(set(new.tokens))
    return one_to_one and all(
        a == b or (a in old.local_names and b in new.local_names and b not in old.tokens)
        for a, b in pairs
    )


def _standing(oldest_first: list[Touch]) -> list[Touch]:
    """Drop each change that a later one undid, and that later one."""
    changed_code = {touch for touch in oldest_first if touch.changes}
    earlier: dict[Place, list[tuple[Touch, Change]]] = {}
    for touch in oldest_first:
        for change in list(touch.changes):
            chain = earlier.setdefault(change.unit.place, [])
            undone = _undone(chain, touch, change)
            for step in undone:
                chain.remove(step)
                step[0].changes.remove(step[1])
            if undone:
                touch.changes.remove(change)
            else:
                chain.append((touch, change))
    return [
        touch
        for touch in oldest_first
        if touch.changes or (touch not in changed_code and len(touch.commit.parents) < 2)
    ]


def _undone(
    chain: list[tuple[Touch, Change]], touch: Touch, change: Change
) -> list[tuple[Touch, Change]]:
    steps, state = [], change.old
    for step in reversed(chain):
        earlier = step[1]
        # Other edits of the unit may lie between a commit and its `git revert`.
        reverted = f"reverts commit {step[0].commit.sha}" in touch.commit.message
        if reverted and earlier.words == change.words:
            return [step]
        if _is_same(earlier.new, state):  # otherwise it was made on another branch
            steps.append(step)
            state = earlier.old
            if _is_same(state, change.new):
                return steps
    return []


def _is_same(one: Unit | None, other: Unit | None) -> bool:
    return one.tokens == other.tokens if one and other else one is other
