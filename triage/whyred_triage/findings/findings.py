"""The findings of a history, and what can be done with them."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

from whyred_store.errors import WhyredError
from whyred_store.history import History
from whyred_store.log.schema import FailureRow
from whyred_store.runs import Run
from whyred_store.text import clean, redact
from whyred_triage.findings import events, exhibits, model
from whyred_triage.findings.cache import Cache
from whyred_triage.findings.derivation import Derivation
from whyred_triage.findings.events import Anchor, Marked, Reopened, Verified
from whyred_triage.findings.exports import document, markdown
from whyred_triage.findings.exports.sheet import Sheet, sheet
from whyred_triage.findings.model import Filing, Finding
from whyred_triage.findings.sightings import Seen
from whyred_triage.findings.survey import judge_mainline, unread_commits
from whyred_triage.judge import Judge
from whyred_triage.judgement import Judgement

if TYPE_CHECKING:
    from whyred_store.web import Patience

Tell = Callable[[str], None]


class Findings:
    """Derived on first use. Only `mark`, `verify`, `file` and `save_cache` write anything."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._store = judge.places.store
        self._cache = Cache(judge)
        self._failures = lru_cache(4)(judge.history.failures)
        #: Events and commits that could not be read.
        self.warnings: list[str] = []
        self._entries = events.decode(judge.events, self.warnings)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.select())

    def select(self, statuses: Collection[model.Status] = ()) -> list[Finding]:
        """Open and grave ones first. By default, all but the withdrawn that have no ticket."""
        _check(statuses, model.STATUSES, "status")
        chosen = [
            each
            for each in reversed(self._derived.findings.values())
            if (each.status in statuses if statuses else each.status != "withdrawn" or each.ticket)
        ]
        return sorted(chosen, key=_urgency)

    def get(self, finding_id: str) -> Finding:
        """By its id, or by four or more digits of its start."""
        return self._derived.findings[self._derived.trail(finding_id)]

    @property
    def apart(self) -> list[model.Aside]:
        """The stale tests and environment issues of each suite's newest full run."""
        newest = {run.suite: seen for run, seen in self._seen if run.coverage == "full"}
        return [aside for seen in newest.values() for aside in seen.asides]

    def standing(self, judgement: Judgement, run: Run) -> model.Standing | None:
        """For a failure of any run, on any branch. None if it is no real bug, new or known."""
        return self._derived.standing(judgement, run)

    def evidence(self, finding: Finding) -> model.Exhibits:
        return exhibits.gather(finding, self._lead_case(finding), self._judge.history)

    def export(
        self, form: Literal["sarif", "markdown", "json"], statuses: Collection[model.Status] = ()
    ) -> str:
        _check([form], ("sarif", "markdown", "json"), "format")
        chosen = self.select(statuses)
        if form == "sarif":
            from whyred_triage.findings.exports.sarif import sarif_document

            return json.dumps(sarif_document(chosen), indent=2) + "\n"
        if form == "json":
            documents = [document.finding_document(each, self.evidence(each)) for each in chosen]
            return json.dumps(document.findings_document(documents, self.apart), indent=2) + "\n"
        sheets = (markdown.sheet_markdown(sheet(each, self.evidence(each))) for each in chosen)
        return "\n".join([markdown.list_markdown(chosen, self.apart), *sheets])

    def mark(
        self,
        ids: Iterable[str],
        status: model.Decision | Literal["open"],
        *,
        by: str = "",
        note: str = "",
    ) -> list[Finding]:
        """Close open findings, or reopen closed ones. All or none."""
        _check([status], ("open", *model.DECISIONS), "status to move to")
        names, by = [each.id for each in self._each(ids)], self._judge.who(by)
        with self._exclusively():
            chosen = self._each(names)
            if wrong := [_state(each) for each in chosen if each.is_closed != (status == "open")]:
                hint = "" if status == "open" else " Mark it open first."
                raise WhyredError(f"{' '.join(wrong)}{hint} Nothing changed.")
            note = redact(clean(note)).strip()
            moves = [
                Reopened(*about, note) if status == "open" else Marked(*about, status, note)
                for about in ((each.id, Anchor.of(each), by) for each in chosen)
            ]
            events.append(self._store, moves)
        return self._each(names)

    def verify(
        self,
        finding_id: str,
        command: Sequence[str] = (),
        *,
        reports: Sequence[str] = (),
        timeout: float | None = None,
        by: str = "",
        tell: Tell = lambda text: None,
    ) -> model.Verification:
        """Run its test on what is checked out, and store the result."""
        from whyred_store.importing import append
        from whyred_triage.findings.verifying import for_history, result_of, run_test
        from whyred_triage.prove.recipe import Wishes

        finding, by = self.get(finding_id), self._judge.who(by)
        then, wishes = self._lead_case(finding), Wishes(tuple(command), tuple(reports))
        collected = run_test(finding, then, self._judge, wishes, timeout, tell)
        result, detail = result_of(finding, then, collected.batch, self._judge.settings)
        if result == "not_run":
            for line in collected.tail:
                tell(f"  {line}")
        facts, about = collected.batch.facts, (finding.id, Anchor.of(finding), by)
        kept = None if result == "not_run" else for_history(finding, collected.batch)
        if kept:
            append([kept], self._store)
        run_id = facts.id if kept else ""
        events.append(self._store, [Verified(*about, result, run_id, facts.commit, detail)])
        self._read_events_again()
        return self.get(finding.id).verifications[-1]

    def file(
        self,
        ids: Iterable[str],
        to: Literal["jira", "linear"],
        *,
        send: bool = False,
        resend: bool = False,
        by: str = "",
        _patience: Patience | None = None,
    ) -> list[Filing]:
        """Draft each finding's ticket, and with `send` send those that have none."""
        _check([to], ("jira", "linear"), "tracker")
        drafts = [self._draft(finding) for finding in self._each(ids)]
        if not send or all(draft.outcome == "already" for draft in drafts):
            return drafts
        by = self._judge.who(by)
        return [self._send(draft.finding.id, to, by, _patience, resend=resend) for draft in drafts]

    def save_cache(self) -> None:
        """Keep the judged runs in the user's cache folder, to spare the next listing the work."""
        self._cache.save(prune="_derived" in vars(self))

    def _lead_case(self, finding: Finding) -> FailureRow:
        cases = (each for each in self._failures(finding.lead.run) if each.outcome == "failed")
        return next(each for each in cases if each.test == finding.lead.test)

    def _draft(self, finding: Finding) -> Filing:
        if not finding.ticket and (obstacle := _obstacle(finding)):
            raise WhyredError(f"{finding.id} {obstacle}")
        text = self._ticket(finding)
        outcome: Literal["already", "shown"] = "already" if finding.ticket else "shown"
        return Filing(outcome, finding, text.title, markdown.body_markdown(text))

    def _ticket(self, finding: Finding) -> Sheet:
        return sheet(finding, self.evidence(finding), for_ticket=True)

    def _send(
        self, finding_id: str, to: str, by: str, patience: Patience | None, *, resend: bool
    ) -> Filing:
        from whyred_store.web import Patience
        from whyred_triage.findings import trackers
        from whyred_triage.findings.filing import Filer

        def entries() -> Sequence[events.Logged]:
            self._read_events_again()
            return self._derived.trail(finding_id).entries

        with closing(trackers.connect(to)) as tracker, self._exclusively():
            draft = self._draft(self.get(finding_id))
            if draft.outcome == "already":
                return draft
            known = self._derived.trail(finding_id).entries
            filer = Filer(draft.finding, tracker, self._store, by, patience or Patience(), entries)
            is_new = filer.file(self._ticket(draft.finding), known, resend=resend)
        return Filing(
            "filed" if is_new else "already", self.get(finding_id), draft.title, draft.body
        )

    def _each(self, ids: Iterable[str]) -> list[Finding]:
        return list(dict.fromkeys(map(self.get, [ids] if isinstance(ids, str) else ids)))

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """No other process marks or files meanwhile, and what one just did is seen."""
        with events.lock(self._store):
            self._read_events_again()
            try:
                yield
            finally:
                self._read_events_again()

    def _read_events_again(self) -> None:
        with closing(History(*self._judge.history.snapshot.stores)) as history:
            entries = events.decode(history.events(), [])
        if entries != self._entries:
            self._entries = entries
            vars(self).pop("_derived", None)

    @cached_property
    def _seen(self) -> list[tuple[Run, Seen]]:
        seen = list(judge_mainline(self._judge, self._cache))
        self.warnings += unread_commits([run for run, _ in seen], self._judge)
        return seen

    @cached_property
    def _derived(self) -> Derivation:
        return Derivation(self._seen, self._entries, self._judge, self._cache)


def _check(given: Iterable[str], allowed: Sequence[str], what: str) -> None:
    if wrong := [each for each in given if each not in allowed]:
        raise WhyredError(f"{wrong[0]!r} is no {what}. Use one of: {', '.join(allowed)}.")


def _urgency(finding: Finding) -> tuple[int, bool, int]:
    status, severity = (
        model.STATUSES.index(finding.status),
        model.SEVERITIES.index(finding.severity),
    )
    return status, finding.passing_since is not None, severity


def _state(finding: Finding) -> str:
    if not finding.is_closed:
        return f"{finding.id} is not closed."
    move = finding.moves[-1]
    return f"{finding.id} was marked {move.status} by {move.by} on {move.at:%Y-%m-%d}."


def _obstacle(finding: Finding) -> str:
    """Why it may not be filed."""
    if finding.status != "open":
        return f"is {finding.status}, and only an open finding is filed."
    if finding.held:
        return (
            f"is held: {finding.held}. A {finding.severity} security finding needs one. Have the "
            "test log or attach it, and import a run in which it fails again."
        )
    return ""
