"""Choose, by replay alone, the hints of a function that can go together."""

from vcot_lift.explain.verdicts import HintJudge, Standard
from vcot_lift.vc.origins import Origin

_CHEAP = Standard(3, 150_000)  # the margin is half a percent of what Verus allows by default
_STURDY = _CHEAP._replace(seeds=(0, 1, 2))


def dispensable(judge: HintJudge) -> list[Origin]:
    """Without them the proof is little costlier, and no more brittle."""
    if not judge.proof.traced or judge.doubts.is_configurable:  # any hint may serve code that is turned off
        return []
    gone = _shed(judge, _CHEAP)
    if judge.obstacle(gone, _STURDY):  # other seeds seldom object, so at first they see only the result
        gone = _shed(judge, _STURDY)
    return [hint for hint in judge.proof.hints if hint.goes_with(gone)]


def _shed(judge: HintJudge, standard: Standard) -> set[Origin]:
    proof, support = judge.proof, judge.support
    more_than_help = [*proof.aims, *filter(judge.doubts.changes_state, proof.hints)]
    kept = {outer for hint in more_than_help for outer in hint.lineage}
    candidates = [hint for hint in proof.hints if hint not in proof.untraced and hint not in kept]
    # Hints that only support each other can go together and not one by one, so try all those first.
    needed = support.foundations([*kept, *support.used_by(proof.essential)], through_calls=False)
    gone = set(candidates) - {origin for used in needed for origin in used.lineage}
    if judge.obstacle(gone, standard):
        gone = set()
    size = -1
    while size < len(gone):
        size = len(gone)
        for hint in reversed(candidates):  # a hint serves those after it, and is freed when they go
            if not hint.goes_with(gone) and not judge.obstacle({*gone, hint}, standard, hint):
                gone.add(hint)
    return gone
