"""Feedback on a practice snippet."""

from annotate.kinds import Answer, Asked
from annotate.models import Practice


def verdict_on(item: Practice, question: Asked, answer: Answer) -> tuple[bool, str]:
    if question.kind.name == "text":  # a remark has no right answer
        return True, "Thank you."
    if question.kind.point(answer) in range(item.passing_low, item.passing_high + 1):
        return True, "Yes."
    if question.kind.name != "scale":
        right = map(question.scale.label, range(item.passing_low, item.passing_high + 1))
        return False, f"We would choose {' or '.join(right)}."
    high = f" to {item.passing_high}" * (item.passing_high != item.passing_low)
    return False, f"We would give this {item.passing_low}{high}."
