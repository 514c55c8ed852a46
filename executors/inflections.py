"""Finds the forms in which the records hold the words of a question that is not English."""

from itertools import islice

from executors.pool import Pool
from planner.build import with_forms
from planner.plans import Plan
from planner.text.inflection import WordForms
from planner.text.languages import function_words
from planner.text.tokenizer import stems
from planner.weights import Signal

_MOST_WORDS = 32
_MOST_FORMS = 16  # of each


def inflected_plan(pool: Pool, language: str) -> Plan | None:
    """The plan with the other forms, if records that the search may see hold any."""
    reading, postings = pool.plan.reading, pool.table.postings
    if not pool.plan.settings.off.isdisjoint((Signal.EXPANSION, Signal.WORDS)):
        return None
    spelt = islice(zip(reading.terms, reading.spellings, strict=True), _MOST_WORDS)
    # A compound has a term for each part, which is all that is known of the part.
    words = {term: WordForms(term if "-" in word else word, language) for term, word in spelt}
    near = postings.starting_with(tuple(start for each in words.values() for start in each.starts))
    near = sorted(set(near).difference(stems(list(function_words(language)))))
    allowed, forms = pool.allowed(), []
    for term, word in words.items():
        others = (other for other in near if other != term and other in word)
        held = (other for other in others if len(postings.holders(other, allowed)))
        if found := tuple(islice(held, _MOST_FORMS)):
            forms.append((term, found))
    return with_forms(pool.plan, tuple(forms)) if forms else None
