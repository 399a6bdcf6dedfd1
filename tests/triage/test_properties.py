"""What must hold of any history."""

from hypothesis import given, settings
from hypothesis import strategies as st

from given import COMMENTS, DIRECT, GAVE_UP, INDIRECT, OVERLOADED, REFUSED, WEAK, evidence
from whyred_store.flips import find_flips
from whyred_store.history import History
from whyred_store.log.packing import Packer
from whyred_store.records import Batch, Case, RunFacts
from whyred_triage.rules import apply_rules
from whyred_triage.rules.lanes import route

seeded = settings(derandomize=True, deadline=None, database=None)
pasts = st.text("pppfvxr ", max_size=14)


@settings(seeded, max_examples=300)
@given(
    past=pasts,
    later=st.text("pf", max_size=1),
    way=st.sampled_from([{}, GAVE_UP, REFUSED, OVERLOADED, {"generic": True}, {"mode": None}]),
    change=st.sampled_from([None, COMMENTS, WEAK, INDIRECT, DIRECT]),
    quarantine=st.sampled_from([None, None, "", "async-wait", "network"]),
)
def test_only_a_plausible_streak_with_proof_can_wait(past, later, way, change, quarantine):
    found = evidence(past + "f", later=later, change=change, quarantine=quarantine, **way)
    proof = found.quarantine or found.record.recoveries or found.record.come_and_gone
    assert route(found, apply_rules(found)[0]).lane != "can-wait" or (found.plausible and proof)


@settings(seeded, max_examples=25)
@given(past=pasts)
def test_sql_and_python_find_the_same_flips_in_one_environment(past):
    record, history, packer = evidence(past + "f").record, History(), Packer()
    for each in record.timeline.own:
        run = each.run
        facts = RunFacts(id=run.id, commit=run.commit, started_at=run.started_at)
        cases = [Case("tests.test_app", "test_app", each.outcome)]
        history.lay_over(packer.pack(Batch(facts=facts, cases=cases, reports=(each.batch.batch,))))
    in_sql = {run.code for flips in find_flips(history, history.runs) for run in flips.failed}
    history.close()
    assert in_sql == record.strict_flips
