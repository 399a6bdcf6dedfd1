"""The advice that follows from each verdict and lane."""

from __future__ import annotations

import shlex
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from whyred_store.records import JOB
from whyred_triage import commands
from whyred_triage.advice.branch import beside_the_base
from whyred_triage.advice.model import Advice
from whyred_triage.advice.proved import LOOK_OUTSIDE, after_trials
from whyred_triage.checkout.model import Closeness, Rename, Suspect
from whyred_triage.checkout.paths import basename
from whyred_triage.checkout.quarantine import CATEGORIES
from whyred_triage.evidence.environment import Shift
from whyred_triage.evidence.model import Evidence
from whyred_triage.evidence.proximity import describe, live
from whyred_triage.judgement import Routing, Step, Verdict
from whyred_triage.rules import facts
from whyred_triage.wording import count, sentence, short, some, span

_RUNS_TO_PROVE_A_FLAKE = 20


def refusal(days: int) -> str:
    return (
        f"INSUFFICIENT_HISTORY: supply at least {count(days, 'day')} of test results "
        "before classification"
    )


class Adviser(Struct, frozen=True):
    evidence: Evidence
    routing: Routing
    culprit: Suspect | None
    owners: tuple[str, ...]
    rename: Rename | None
    rerun: str
    #: The command that settles it by running; empty where no commit holds its code.
    prove: str

    def advise(self, verdict: Verdict) -> Advice:
        advice = {
            "defect": self._defect,
            "environment-drift": self._drift,
            "timeout": self._timeout,
            "flaky-known": self._known_flake,
            "flaky-pre-incident": self._new_flake,
            "flake-of-unknown-cause": self._unknown,
            "INSUFFICIENT_HISTORY": self._refusal,
        }[verdict]()
        evidence = self.evidence
        match self.routing.reason, verdict:
            case "guarded", _:
                advice = self._guarded(advice, "its usual flake")
            case "cascade", _:
                step = self._run_it("Re-run it alone, to see whether it fails by itself")
                why = sentence(self.routing.fact)
                advice = Advice(why, "a cascade", "Re-run it alone", (step,), advice.handoff)
            case "own-load", "timeout" | "flaky-known":
                advice = self._guarded(advice, "overload")
            case "environment", _ if evidence.in_outage and verdict != "environment-drift":
                advice = self._outage(advice.handoff)
            case "environment", "flaky-known":
                advice = replace(self._timeout(), handoff=advice.handoff)
        if evidence.proof:
            tried = after_trials(advice, evidence, self.routing.lane, self.prove)
            advice = replace(tried, why=f"{advice.why} {tried.why}") if self.rename else tried
        if evidence.comparison:
            advice = beside_the_base(advice, evidence, verdict, self.culprit, self.owners)
        if evidence.diagnosis.mode is None:
            step = Step(
                "Have the runner write failure details into its report: the log is missing."
            )
            advice = replace(advice, steps=(*advice.steps, step))
        if not evidence.settings.handoff:
            return advice
        names: dict[str, str] = dict(evidence.settings.handoff.items())
        return replace(advice, handoff=tuple(names.get(name, name) for name in advice.handoff))

    def _run_it(self, text: str) -> Step:
        return Step(f"{text}:", self.rerun) if self.rerun else Step(f"{text}.")

    def _prove_it(self, text: str) -> tuple[Step, ...]:
        return (Step(f"{text}:", self.prove),) if self.prove else ()

    def _defect(self) -> Advice:
        evidence = self.evidence
        recorded = any(
            "trace" in each.name.lower() and each.path.endswith(".zip")
            for each in evidence.case.attachments
        )
        report = "bug-report-from-recording" if recorded else "bug-report-template"
        handoff = (report, "bug-repro-builder", *self.owners)
        if evidence.proximity.dirty:
            why = "It passed until the uncommitted changes of this run."
            read = (self._run_it("Reproduce it"), Step("Read the changes:", "git diff HEAD"))
            return Advice(why, "uncommitted changes", "Read git diff", read, handoff)
        if not (suspect := self.culprit):
            return replace(self._one_of_several(), handoff=handoff)
        commit, file = short(suspect.commit), suspect.files[0] if suspect.files else "its code"
        show = commands.show(suspect.commit)
        if self.rename:
            return replace(self._stale(self.rename, commit, show), handoff=handoff)
        repeats = evidence.record.repeats
        since = (
            f"it has failed {repeats} times since" if repeats > 1 else "this is its first failure"
        )
        passes = count(evidence.record.passes_in_a_row, "pass", "passes")
        why = f"After {passes}, {commit} changed {file}; {since}."
        fix = Step(f"Ask {some(self.owners) or suspect.author} to fix or revert {commit}:", show)
        steps: tuple[Step, ...]
        if evidence.repeated:
            brief, steps = f"Fix or revert {commit}", (fix, self._run_it("Reproduce it"))
        else:
            brief, steps = f"Re-run, then see {commit}", (self._run_it("Re-run it to confirm"), fix)
        steps += self._prove_it(f"To be sure of {commit}, try it and its parent")
        return Advice(why, f"{basename(file)} changed", brief, steps, handoff)

    def _one_of_several(self) -> Advice:
        evidence = self.evidence
        # Where the reach is a guess, so is the clearing of the commits outside it.
        number = evidence.changes.commits if evidence.reach.weak else len(live(evidence.changes))
        among = f"one of {number:,} commits" if number > 1 else "one commit"
        passes = count(evidence.record.passes_in_a_row, "pass", "passes")
        why = f"After {passes}, {among} may have broken it, but nothing shows which."
        if number <= 1:
            why = f"After {passes}, one commit may have broken it, but nothing ties the two."
        rerun = self._run_it("Reproduce it" if evidence.repeated else "Re-run it to confirm")
        steps = (*self._prove_it(f"Look for it in {among}, by running it"), rerun)
        return Advice(why, among, f"{'Prove' if self.prove else 'Re-run'}: {among}", steps)

    def _stale(self, rename: Rename, commit: str, show: str) -> Advice:
        change = f"{rename.old} → {rename.new}" if rename.new else f"{rename.old} was removed"
        why = f"The test is stale: it uses a name that {commit} changed on purpose ({change})."
        steps = (
            Step(f"Update the test ({change}), if {commit} meant that:", show),
            self._run_it("Check it"),
        )
        return Advice(why, "stale test", "Update the test", steps)

    def _drift(self) -> Advice:
        evidence = self.evidence
        shift = evidence.drift
        if shift is None:  # trials showed it, and they word the rest
            return Advice("", "", "", (), ("platform-team",))
        if shift.installer:
            return self._moved_package(shift)
        field, missing = shift.field.replace("_", " "), evidence.diagnosis.missing
        lacks = f"{missing.name} is missing" if missing else facts.how_it_failed(evidence)
        mend = f", or to add {missing.name} to {shift.new}" if missing else ""
        return Advice(
            f"It passed until the {field} changed from {shift.old} to {shift.new}; now {lacks}.",
            f"{field} changed",
            f"Platform: re-pin {field}",
            (
                Step(f"Ask the platform team to re-pin the {field} to {shift.old}{mend}."),
                Step(
                    f"If it fails there too, read {short(near[0].commit)}:",
                    commands.show(near[0].commit),
                )
                if (near := live(evidence.proximity.since_green, Closeness.INDIRECT))
                else Step("File no bug; re-run once that is done."),
            ),
            ("platform-team",),
        )

    def _moved_package(self, shift: Shift) -> Advice:
        evidence, name = self.evidence, shift.field
        moved = f"moved from {shift.old} to {shift.new}" if shift.new else "was removed"
        steps = [
            Step(f"Try the version of {name} that passed:", shlex.join(shift.pin)),
            self._run_it("Then re-run it, and keep the pin if it passes"),
        ]
        if near := live(evidence.proximity.since_green, Closeness.INDIRECT):
            steps.append(
                Step(
                    f"If it still fails, read {short(near[0].commit)}:",
                    commands.show(near[0].commit),
                )
            )
        why = f"It passed until {name}, {shift.used}, {moved}; now {facts.how_it_failed(evidence)}."
        return Advice(why, f"{name} moved", f"Pin {name}", tuple(steps), ("platform-team",))

    def _timeout(self) -> Advice:
        evidence = self.evidence
        overload, how = evidence.company.overload, facts.how_it_failed(evidence)
        waits = ("flake-pattern-reference",) if evidence.diagnosis.pattern == "async-wait" else ()
        if overload is None:
            return Advice(
                sentence(f"{how}, and lately {evidence.company.earlier_timeout} too"),
                "recent timeouts",
                "Re-run; check time limits",
                (self._run_it("Re-run it"), Step("If it passes, review the suite's time limits.")),
                ("e2e-suite-budget", *waits),
            )
        measured = overload.shown_by == "resources"
        shard = f" (shard: {evidence.case.shard})" if evidence.case.shard else ""
        return Advice(
            sentence(f"{how} under overload: {overload.evidence}"),
            overload.evidence.partition(",")[0] if measured else "many timeouts at once",
            "Platform: check runner",
            (
                Step(f"Ask the platform team to check the load on the runner{shard}."),
                self._run_it("Re-run it on a quiet runner"),
            ),
            ("platform-team" if measured else "e2e-suite-budget", *waits),
        )

    def _known_flake(self) -> Advice:
        quarantine = self.evidence.quarantine
        assert quarantine is not None
        listed = f" as {quarantine.category}" if quarantine.category else ""
        return Advice(
            f"It is quarantined{listed} ({quarantine.source}), and this failure fits.",
            "quarantined",
            "Nothing today",
            (self._run_it("Nothing today. If you need a green run, re-run it"),),
            ("re-run",),
        )

    def _new_flake(self) -> Advice:
        handoff = ("ai-flake-detector", "flaky-test-quarantine")
        if self.routing.reason == "proven-flake":
            return replace(self._proven_flake(), handoff=handoff)
        why = "It has flaked before and no change explains this, but the failure is not proven so."
        return Advice(
            why,
            "flaky, but not like this",
            "Re-run once",
            (self._run_it("Re-run it"), *self._prove_it("Or settle it by running")),
            handoff,
        )

    def _proven_flake(self) -> Advice:
        evidence, record = self.evidence, self.evidence.record
        entry = commands.node_id(evidence.case, evidence.reach.test_file)
        category = evidence.diagnosis.pattern or evidence.diagnosis.mode
        if category in CATEGORIES:
            entry += f"  # {category}"
        measure = commands.collect(self.rerun, _RUNS_TO_PROVE_A_FLAKE)
        is_measured = evidence.proved == "flaky"
        steps = [
            Step("Nothing today.")
            if is_measured
            else Step(
                "Nothing today. Later, measure how often it flakes" + ".:"[bool(measure)], measure
            )
        ]
        has_recovered = bool(record.recoveries) or record.come_and_gone or is_measured
        if has_recovered and evidence.quarantine is None and evidence.settings.quarantine_files:
            listing = shlex.quote(evidence.settings.quarantine_files[0])
            add = f"printf '%s\\n' {shlex.quote(entry)} >> {listing}"
            steps.append(Step("Mend it, or quarantine it until then and commit that:", add))
        brief = "flips on this code" if record.recoveries else "has come and gone"
        return Advice(
            sentence(self.routing.fact),
            brief if has_recovered else "such failures pass here",
            "Mend or quarantine later" if has_recovered else "Nothing today",
            tuple(steps),
        )

    def _unknown(self) -> Advice:
        evidence = self.evidence
        handoff = ("e2e-flake-bisector",)
        if self.routing.reason == "proven-flake":
            return replace(self._proven_flake(), handoff=handoff)
        if self.routing.reason == "environment":
            return self._outage(handoff)
        if evidence.case.classname == JOB and evidence.diagnosis.mode == "crash":
            return self._mishap(handoff)
        streak = evidence.record.streak
        again = f", {streak} runs in a row" if streak > 1 else ""
        state, changed = facts.range_touches_reach(evidence)
        changed += f"; the environment changed ({evidence.drift})" if evidence.drift else ""
        why = sentence(f"No rule fits: {facts.how_it_failed(evidence)}{again}; {changed}")
        brief_why = "no related change" if state == "unmet" else "no rule matched"
        if lasted := facts.lasted(evidence):
            how = facts.how_it_failed(evidence)
            why = sentence(f"It has been red for {lasted}: {how}. When it began: {changed}")
            brief_why = f"red for {lasted.partition(',')[0]}"
        rerun = self._run_it("Reproduce it" if evidence.repeated else "Re-run it")
        prove = self._prove_it("Find the cause by running it")
        if prove and evidence.changes.commits:
            return Advice(why, brief_why, "Prove it", (*prove, rerun), handoff)
        if evidence.repeated and not evidence.changes.unknown:
            steps = (LOOK_OUTSIDE, *prove, rerun)
            return Advice(why, brief_why, "Look outside the code", steps, handoff)
        brief = "Prove it" if prove else "Re-run, read the log"
        return Advice(why, brief_why, brief, (*prove, rerun, LOOK_OUTSIDE), handoff)

    def _mishap(self, handoff: tuple[str, ...]) -> Advice:
        how = facts.how_it_failed(self.evidence)
        steps = (
            Step("Re-run the job."),
            Step("If it ends so again, ask the platform team to check the runner."),
            *self._prove_it("To see whether a commit asks too much of it"),
        )
        why = sentence(f"{how}, and nothing shows whether the machine or a change is at fault")
        return Advice(why, how, "Re-run the job", steps, ("platform-team", *handoff))

    def _outage(self, handoff: tuple[str, ...]) -> Advice:
        others = self.evidence.company.also_cut_off
        too = f", as it was for {count(others, 'other test')}" if others else ""
        return Advice(
            f"Its target was down{too}, and no known change explains that.",
            "target down",
            "Check service, re-run",
            (Step("Ask whoever runs the service if it is up."), self._run_it("Then re-run it")),
            tuple(dict.fromkeys(("platform-team", *handoff))),
        )

    def _guarded(self, advice: Advice, likeness: str) -> Advice:
        steps = [self._run_it("Re-run it once; only a real break will fail again")]
        if near := live(self.evidence.proximity.since_green):
            steps.append(Step("If it fails again, read the change:", commands.show(near[0].commit)))
        steps += self._prove_it("Or settle it by running")
        unread = self.evidence.proximity.since_green.unknown
        why = f"It looks like {likeness}, but so would a real break, and {self.routing.fact}"
        return replace(
            advice,
            why=sentence(why),
            brief_why="changes unknown" if unread else "but its code changed",
            brief_next="Re-run once",
            steps=tuple(steps),
        )

    def _refusal(self) -> Advice:
        timeline = self.evidence.record.timeline
        assert timeline.new_since is not None
        age = timeline.now.run.started_at - timeline.new_since
        seen = f"It was first seen {span(age)} before this run"
        if age < timedelta(minutes=1):
            is_first = timeline.own[0] is timeline.now
            seen = "This is its first known run" if is_first else "It was first seen just before"
        why, steps = f"{seen}, so whyred gives no verdict yet.", []
        if suspect := self.culprit:
            why += f" Since it last passed, {describe(suspect)}."
            steps.append(
                Step(f"Read the suspect, {short(suspect.commit)}:", commands.show(suspect.commit))
            )
        is_piped = self.prove.startswith("whyred prove - ")
        steps += self._prove_it(f"Find the cause by running it{', on the same input' * is_piped}")
        steps += (
            self._run_it("Reproduce it" if steps else "Read the trace, and reproduce it"),
            Step("Fetch earlier runs, from github, gitlab or jenkins:", "whyred pull github"),
            Step("Or add their reports or logs to the history:", "whyred import PATH"),
        )
        brief = "whyred prove" if self.prove else "Read the trace"
        return Advice(
            why,
            f"too new; suspect {short(suspect.commit)}" if suspect else "too little history",
            f"Read {short(suspect.commit)}" if suspect else brief,
            tuple(steps),
        )
