"""Failures that began together mostly share a culprit, so each leans to the others' suspects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from whyred_store.records import split
from whyred_triage.checkout.model import Closeness, Suspect
from whyred_triage.evidence.model import Evidence

_ROUNDS = 4
#: However many others there are, they multiply a commit's weight by no more than this.
_MOST_SWAY = 10


def with_suspects(failures: Sequence[Evidence]) -> list[Evidence]:
    voted: dict[Evidence, tuple[Suspect, ...]] = {}
    for group in split(failures, lambda each: each.record.first_red.run):
        voted |= zip(group, vote([each.changes.suspects for each in group]), strict=True)
    return [replace(each, suspects=voted[each]) for each in failures]


def vote(rankings: Sequence[Sequence[Suspect]]) -> list[tuple[Suspect, ...]]:
    shares = [[each.share for each in suspects] for suspects in rankings]
    is_open = len(rankings) > 1 and max(map(len, rankings)) > 1
    for _ in range(_ROUNDS if is_open else 1):
        votes: dict[str, float] = defaultdict(float)
        for suspects, own in zip(rankings, shares, strict=True):
            for suspect, share in zip(suspects, own, strict=True):
                votes[suspect.commit] += share
        shares = [_swayed(*pair, votes) for pair in zip(rankings, shares, strict=True)]
    return list(map(_ranked, rankings, shares))


def _ranked(suspects: Sequence[Suspect], shares: list[float]) -> tuple[Suspect, ...]:
    pairs = zip(suspects, shares, strict=True)
    voted = [each if each.share == share else replace(each, share=share) for each, share in pairs]
    return tuple(sorted(voted, key=attrgetter("share"), reverse=True))


def _swayed(suspects: Sequence[Suspect], own: list[float], votes: dict[str, float]) -> list[float]:
    if len(suspects) < 2:
        return [float(each.share > 0) for each in suspects]
    sway = [
        min(1 + votes[each.commit] - share, _MOST_SWAY)
        for each, share in zip(suspects, own, strict=True)
    ]
    # What others say never lifts a commit over one whose function is in this test's trace.
    traced = [each.closeness is Closeness.TRACED_FUNCTION for each in suspects]
    if traced[:1] == [True]:
        sway = [
            s if is_traced else min(s, sway[0]) for s, is_traced in zip(sway, traced, strict=True)
        ]
    weights = [each.share * factor for each, factor in zip(suspects, sway, strict=True)]
    total = sum(weights) or 1
    return [weight / total for weight in weights]
