"""Label selectors as kubectl's `-l` writes them."""

import re

from tidegate.engine.model.basics.errors import InvalidError, shown
from tidegate.engine.model.basics.meta import LabelRequirement, LabelSelector

_TERM = re.compile(
    r"\s*(?:(?P<absent>!)\s*)?(?P<key>[\w./-]+)"
    r"(?(absent)|(?:\s*(?P<sign>==|!=|=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?)"
    r"\s*(?:,|\Z)"
)


def parse_selector(text: str | None) -> LabelSelector:
    """Nothing selects everything."""
    requirements, position = [], 0
    while text and position < len(text):
        if not (term := _TERM.match(text, position)):
            problem = f"{shown(text[position:])} is not of the form a=b, a!=b, a in (b,c), a notin (b,c), a or !a"
            raise InvalidError("selector", problem)
        requirements.append(_requirement(term))
        position = term.end()
    return LabelSelector(match_expressions=tuple(requirements))


def _requirement(term: re.Match[str]) -> LabelRequirement:
    if not (term["sign"] or term["word"]):
        return LabelRequirement(key=term["key"], operator="DoesNotExist" if term["absent"] else "Exists")
    values = tuple(value.strip() for value in (term["value"] or term["values"] or "").split(","))
    negated = term["sign"] == "!=" or term["word"] == "notin"
    return LabelRequirement(key=term["key"], operator="NotIn" if negated else "In", values=values)
