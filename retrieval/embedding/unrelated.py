"""Measures the cosine that a model gives to texts that have nothing to do with each other."""

from collections.abc import Callable

from executors.cosines import Unrelated
from executors.vectors import Vectors, unit_rows

# For each language, questions, and notes that answer none of them.
_ENGLISH = (
    [
        "When does my passport expire?",
        "Who reviewed the database migration?",
        "what did the plumber charge",
        "Which novel is the book club reading?",
        "What is my shoe size?",
        "How do I reset the router?",
        "why are flamingos pink",
        "Where did we park at the airport?",
    ],
    [
        "The bees swarmed on Sunday, and we caught them in the pear tree.",
        "I prefer green tea to coffee.",
        "Quarterly sales in the northern region rose by four percent.",
        "Maya sprained her ankle at volleyball.",
        "Repainted the hall. Never again.",
        "Council tax is £142 a month from April, says Mrs Okafor.",
        "Note to self: ask about the choir, and take the bottles back.",
        "Fix the off-by-one error in the date picker",
    ],
)
_GERMAN = (
    [
        "Wann läuft mein Reisepass ab?",
        "Was hat der Klempner verlangt?",
        "Welche Schuhgröße habe ich?",
    ],
    [
        "Die Bienen sind am Sonntag ausgeschwärmt.",
        "Ich trinke lieber grünen Tee als Kaffee.",
        "Ich habe den Flur neu gestrichen.",
        "Meine Nichte hat sich den Knöchel verstaucht.",
    ],
)
_SPANISH = (
    [
        "¿Cuándo caduca mi pasaporte?",
        "¿Cuánto cobró el fontanero?",
        "¿Cuál es mi talla de zapatos?",
    ],
    [
        "Las abejas se escaparon el domingo.",
        "Prefiero el té verde al café.",
        "Tengo que devolver las botellas.",
        "Mi sobrina se torció el tobillo en la playa.",
    ],
)

# Ranking was fitted on the default model's English cosines as they are. The other is measured.
DEFAULT_UNRELATED = Unrelated(english=0.0, foreign=0.51)
_HIGHEST = 0.99

_Embed = Callable[[list[str]], Vectors]


def measure_unrelated(queries: _Embed, documents: _Embed) -> Unrelated:
    def level(questions: list[str], notes: list[str]) -> float:
        cosines = unit_rows(queries(questions)) @ unit_rows(documents(notes)).T
        nearest = float(cosines.max(axis=1).mean())  # a search shows the nearest, not the average
        return min(max(nearest, 0.0), _HIGHEST)

    return Unrelated(level(*_ENGLISH), (level(*_GERMAN) + level(*_SPANISH)) / 2)
