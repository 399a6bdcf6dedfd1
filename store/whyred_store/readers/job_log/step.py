"""What is kept of one step's output, however long it is: its first errors, and its end."""

from __future__ import annotations

from collections import deque

from whyred_store.readers.job_log.signs import CLUE, STRONG, weight

_END_CHARACTERS = 150_000
_MOST_ERRORS = 40
#: Weighing a line is slow, so where nearly all have a clue, only some are weighed.
_CHARACTERS_A_TRY = 1000
_BEFORE, _AFTER = 300, 3000


class Step:
    def __init__(self, name: str = "", script: str = "") -> None:
        self.name, self.script = name, script
        self._errors: list[str] = []
        self._end: deque[str] = deque()
        self._size = 0

    def add(self, text: str) -> None:
        self._end.append(text)
        self._size += len(text)
        while self._size - len(self._end[0]) >= _END_CHARACTERS:
            self._size -= len(self._end[0])
            self._keep_errors(self._end.popleft())

    @property
    def end(self) -> str:
        return "".join([each[-2000:] for each in list(self._end)[-20:]])[-2000:]

    def text(self) -> str:
        end = "".join(self._end)
        cut = end.find("\n", len(end) - _END_CHARACTERS) + 1 if len(end) > _END_CHARACTERS else 0
        self._keep_errors(end[:cut])
        self._end, self._size = deque([end[cut:]]), len(end) - cut
        return "".join([*self._errors, end[cut:]])

    def _keep_errors(self, text: str) -> None:
        if len(self._errors) == _MOST_ERRORS:
            return
        # Some letters grow in lower case, which would move the positions.
        lower = text.encode("ascii", "replace").lower().decode()
        position = kept = 0
        for _ in range(1 + len(text) // _CHARACTERS_A_TRY):
            if len(self._errors) == _MOST_ERRORS or not (clue := CLUE.search(lower, position)):
                break
            start = text.rfind("\n", 0, clue.start()) + 1
            position = text.find("\n", clue.end()) + 1 or len(text)
            if weight(text[start:position].rstrip()) == STRONG:
                start = max(kept, text.rfind("\n", 0, max(0, start - _BEFORE)) + 1)
                position = kept = text.find("\n", position + _AFTER) + 1 or len(text)
                self._errors.append(text[start:position][: 4 * _AFTER].removesuffix("\n") + "\n")
