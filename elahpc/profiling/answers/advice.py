"""What the answers are known to favour in an optimiser. These are rules of thumb, and were not measured."""

from collections.abc import Mapping

from elahpc.profiling.answers.answer import Answer, listed
from elahpc.profiling.answers.conditioning import ALONG_THE_AXES

LEAD = "Rules of thumb, not measured on this problem"

_RULES = [
    (
        {"rugged": "no", "multimodal": "no", "plateaus": "no"},
        "One smooth basin at this scale: try a local method (L-BFGS-B, BOBYQA), and a few restarts to check "
        "for finer ones.",
    ),
    (
        {"rugged": "yes"},
        "Rugged or noisy: slopes mislead, so prefer a population (CMA-ES, differential evolution).",
    ),
    (
        {"multimodal": "yes"},
        "Several basins: restart from many points, or use a global method or a larger population.",
    ),
    (
        {"separable": "yes"},
        "Separable: the variables can be optimised one at a time, as coordinate search does.",
    ),
    (
        {"separable": "no"},
        "Variables interact: move them together, as CMA-ES and quasi-Newton methods do.",
    ),
    (
        {"ill_conditioned": "along the axes"},
        "Ill-conditioned along the axes: rescale the variables, or use a step size for each.",
    ),
    (
        {"ill_conditioned": "yes"},
        "Ill-conditioned and rotated: use a method that learns the curvature (BFGS, CMA-ES).",
    ),
    (
        {"plateaus": "yes"},
        "Plateaus: slopes of 0 stop local methods early, so start with large steps and accept equal results.",
    ),
    (
        {"best_at_bound": "yes"},
        "Best at a bound: widen it if you can; if not, use a method that keeps to bounds exactly.",
    ),
    (
        {"constraint_binds": "yes"},
        "A constraint binds: the best point is on its edge, which SLSQP and COBYLA can follow.",
    ),
    (
        {"objectives_conflict": "yes"},
        "The objectives conflict: search for a front (NSGA-II), or decide on weights or limits first.",
    ),
]


def rules_of_thumb(by_result: Mapping[str, Mapping[str, Answer]], joint: Mapping[str, Answer]) -> list[str]:
    """From the answers for y or each objective, and those on constraints and objectives together."""
    found = []
    for needs, rule in _RULES:
        names = [name for name, own in by_result.items() if needs.items() <= _facts({**own, **joint}).items()]
        if names:
            found.append(rule + f" (For {listed(names)}.)" * (len(names) < len(by_result)))
    return found


def _facts(answers: Mapping[str, Answer]) -> dict[str, str]:
    facts: dict[str, str] = {question: one.answer for question, one in answers.items()}
    if facts["ill_conditioned"] == "yes" and f", {ALONG_THE_AXES}:" in answers["ill_conditioned"].evidence:
        facts["ill_conditioned"] = ALONG_THE_AXES
    if facts.get("constraint_binds", "no") != "no":  # its edge can hide a bound, and tie variables together
        del facts["best_at_bound"]
        if facts["separable"] == "yes":
            del facts["separable"]
    return facts
