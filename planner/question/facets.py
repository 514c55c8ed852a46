"""Splits a comparison into its sides, and a compound question into its questions."""

import re

_MOST_FACETS = 5
_LONGEST_QUESTION = 500  # characters; the templates backtrack, and longer text is no comparison

_ASKING = r"(?:what|where|when|who|why|how|which)\b"
_NEXT_QUESTION = re.compile(rf"(?<=[?;])\s+(?:and\s+)?|,?\s+and\s+(?={_ASKING})", re.I)
_SEPARATOR = re.compile(
    r"\s*,\s*(?:and\s+|or\s+)?|\s+(?:vs\.?|versus|and|or|with|to|against)\s+", re.I
)
_TAIL = r"(?:\s+(?:for|on|in|as|regarding|when)\s.*)?$"

# Each template captures the sides, one to a group or as a list in a single group.
_COMPARISONS = tuple(
    re.compile(template, re.I)
    for template in (
        rf"\b(?:differences? between|comparison (?:of|between)|pros and cons of) (.+?){_TAIL}",
        r"^(?:how (?:does|do|did|is) )?(.+?) (?:compared?|differs?) (?:to|with|from) (.+)",
        r"^how (?:do|did) (.+) (?:compare|differ)\b",
        rf"\bcompare (.+?){_TAIL}",
        rf"^(?:.*(?:\babout|\bon|\bof|:) )?(.+? (?:vs\.?|versus) .+?){_TAIL}",
        r"^(?:which|who|what)\b[^,:]*[,:] (.+),? or (.+)",
        r"^(?:is|was|are|were|does|did) (.+?) (?:more |less )?\w+ than (.+)",
        r"^(?:is|was|are|were|does|did) (.+?) or (.+?) (?:more |less )?\w+$",
        r"\b(?:do|does|did) (.+) have in common",
        r"^(?:are|were|do|did|is|was|have) (?:both )?(.+? and .+?) (?:both|\w+ the same)\b",
        r"\bboth (.+? and \S+(?: (?-i:[A-Z])\S*)*)",
        r"\bbetween (.+? and [^,]+),",
        r"(\S+) or (\S+)",
    )
)


def comparison_sides(question: str) -> list[str]:
    if len(question) > _LONGEST_QUESTION:
        return []
    text = " ".join(question.split()).rstrip("?.! ")
    for template in _COMPARISONS:
        if match := template.search(text):
            sides = match.groups() if template.groups > 1 else _SEPARATOR.split(match[1])
            if len(found := [side.strip(" ,") for side in sides if side.strip(" ,")]) > 1:
                return found[:_MOST_FACETS]
    return []


def subquestions(question: str) -> list[str]:
    has_joint = "?" in question[:-1] or ";" in question or "and" in question.lower()
    if not has_joint or len(question) > _LONGEST_QUESTION:
        return []
    parts = [part for part in _NEXT_QUESTION.split(question) if len(part.split()) > 2]
    return parts[:_MOST_FACETS] if len(parts) > 1 else []
