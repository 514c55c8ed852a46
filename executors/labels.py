"""Lets a record answer for a question's word by its kind, its id or another form of the word."""

import numpy as np

from executors.arrays import Floats, Integers, Mask
from executors.pool import Pool
from planner.question.codes import id_terms

_WORTH_OF_FORM = 0.8  # a shared stem is less sure than the word itself


def credit_labels(pool: Pool, rows: Integers, counts: Floats) -> None:
    """Raise `counts`, which has a line for each term of the question and a column for each row."""
    reading, table = pool.plan.reading, pool.table
    credits: list[tuple[str, Floats | Mask]] = []
    for term, kind in reading.kind_terms:
        kinds = table.labels["kind"]
        credits.append((term, kinds.among(kinds.codes.values[rows], [kind])))
    for term, stand_in in reading.codes.stand_ins:
        credits.append((term, table.postings.counts([stand_in], rows)[0] > 0))
    for term, forms in pool.plan.hints.forms:
        has_form = table.postings.counts(forms, rows).any(axis=0)
        credits.append((term, np.where(has_form, _WORTH_OF_FORM, 0.0)))
    if named := pool.with_asked_id():
        credits += [(term, np.isin(rows, named)) for term in id_terms(reading.codes.ids)]
    for term, credited in credits:
        if term in reading.terms:
            line = counts[reading.terms.index(term)]
            np.maximum(line, credited, out=line)
