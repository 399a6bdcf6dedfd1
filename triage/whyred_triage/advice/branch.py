"""How a comparison with the base changes the advice."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from whyred_triage import commands
from whyred_triage.advice.model import Advice
from whyred_triage.checkout.model import Suspect
from whyred_triage.evidence.model import Comparison, Evidence
from whyred_triage.evidence.proximity import describe
from whyred_triage.judgement import Step, Verdict
from whyred_triage.wording import short, some


def beside_the_base(
    advice: Advice,
    evidence: Evidence,
    verdict: Verdict,
    culprit: Suspect | None,
    owners: Sequence[str],
) -> Advice:
    comparison = evidence.comparison
    assert comparison
    base = comparison.base.run.branch or "the base"
    if comparison.origin == "inherited":
        since = f", since {short(culprit.commit)}" if culprit else ""
        whom = f"to {some(owners)}" if owners else f"to whoever has {base}"
        update = Step(f"Nothing on this branch. Leave it {whom}, and update once it is mended.")
        show = [Step("Its suspect:", commands.show(culprit.commit))] if culprit else []
        values = "" if comparison.same_words else ", though with other values"
        why = f"It fails in the same way on {base}{since}{values}."
        return Advice(why, f"fails on {base} too", "Not this branch's", (update, *show), (*owners,))
    if rival := comparison.rival:
        read = Step("Read that commit:", commands.show(rival.commit))
        why = f"It may not be this branch's: {describe(rival)}, and is untested on {base}."
        steps = (read, *advice.steps)
        return Advice(why, f"maybe {base}'s", f"Read {short(rival.commit)}", steps, advice.handoff)
    own = [each for each in evidence.strong_suspects if each.commit in comparison.base.own_commits]
    if evidence.record.recoveries and own and not evidence.record.come_and_gone:
        why = f"{advice.why} It had never flaked, and {describe(own[0])}."
        return replace(advice, why=why, brief_next=f"New flake; see {short(own[0].commit)}")
    if verdict != "INSUFFICIENT_HISTORY":
        return advice
    why = f"{_on_the_base(evidence, comparison, base)}."
    why += f" On this branch, {describe(culprit)}." if culprit else ""
    brief = f"new; suspect {short(culprit.commit)}" if culprit else "new on this branch"
    return replace(advice, why=why, brief_why=brief)


def _on_the_base(evidence: Evidence, comparison: Comparison, base: str) -> str:
    if comparison.fails_there:
        return f"It fails on {base} too, but perhaps not for the same reason"
    has_run = any(each.run is comparison.base.run for each in evidence.record.timeline.before)
    return f"It passes on {base}" if has_run else f"It is not known to have run on {base}"
