"""Facts of which a person has one at a time, and whose changes are told in other words.

"We moved to Porto" shares no word with "where do I live?". A fact that is not listed here is
followed by its own words.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from planner.text.tokenizer import terms


class Attribute(NamedTuple):
    """A pattern matches a clause from its main verb on, and ends where the value begins."""

    name: str
    asked_by: frozenset[str]  # a question needs one of these terms
    asked_with: frozenset[str]  # and may have these, which no answer needs
    asked_as: re.Pattern[str]  # matches the question from its start
    nouns: frozenset[str]  # the terms that name it as a subject: "my employer is"
    holds: re.Pattern[str]
    begins: re.Pattern[str]
    may_begin: re.Pattern[str]  # these words are used of other things too
    ends: re.Pattern[str]
    keywords: str  # to search for the records that tell of it
    is_place: bool


def _attribute(
    name: str,
    *,
    asked: str,
    nouns: str,
    holds: str,
    keywords: str,
    asked_as: str = "",
    begins: str = "(?!)",
    may_begin: str = "(?!)",
    ends: str = "(?!)",
    is_place: bool = False,
) -> Attribute:
    """In `asked`, the words after a colon only accompany the others."""
    by, _, along = asked.partition(":")
    return Attribute(
        name,
        frozenset(terms(f"{by} {nouns}")),
        frozenset(terms(along)),
        re.compile(rf"(?!\W*(?:when|why|how long|what time)\b){asked_as}", re.I | re.S),
        frozenset(terms(nouns)),
        _pattern(holds),
        _pattern(begins),
        _pattern(may_begin),
        _pattern(ends),
        f"{keywords} {nouns}".strip(),
        is_place,
    )


def _pattern(words: str) -> re.Pattern[str]:
    return re.compile(f"(?:{words})(?= )")


# In the text that patterns see, a name begins with "^".
_NAME = r"(?= (?:the )?\^)"
_DWELLING = "(?:flat|house|home|place|apartment|cottage|condo|studio|farm|houseboat)"
_SOMEWHERE = (
    rf"(?= (?:the )?(?:\d\S* )?\^| (?:an?|the|our|my) (?:\S+ ){{0,3}}{_DWELLING} "
    r"| the (?:suburbs|city|coast|country|countryside) )"
)
_JOB = "(?:job|role|position|post|gig)"
_FROM = r"(?: from(?: \S+){1,4}?)?"
_NOT_AN_EMPLOYER = r"(?!(?: \S+){0,4} \^?(?:club|gym|choir|society|team|party|library|for) )"
_DIETS = (
    r"(?=(?: a| an| fully| strictly| properly)? \^?(?:vegan|vegetarian|pesc[ae]tarian|omnivore"
    "|carnivore|flexitarian|keto|paleo|plant-based|meat-eater) )"
)
_MEAT = "(?= (?:meat|fish|chicken|dairy) )"
_STATUS = "(?:married|engaged|divorced|separated|widowed)"

ATTRIBUTES = (
    _attribute(
        "home",
        asked="live reside based located city town country: place area neighbourhood neighborhood",
        asked_as=r"(?!.*\b(?:a living|who)\b)",
        nouns="address home flat apartment house",
        holds="(?:live[sd]?|living|reside[sd]?|residing|based) (?:\\S+ )??(?:in|at|on|near)",
        begins=(
            "(?:moved|relocated|emigrated)(?: house| home| back| out| over| up| down| abroad)*"
            f"{_FROM} (?:to|into){_SOMEWHERE}|settl(?:ed|ing) (?:in|into|down in){_SOMEWHERE}"
            f"|(?:\\S+ ){{1,4}}(?:my|our|a|the) new {_DWELLING} (?:in|at|on){_NAME}"
        ),
        ends="moved (?:out|away|house)|relocated|emigrated",
        keywords="live moved relocated emigrated settled based",
        is_place=True,
    ),
    _attribute(
        "employer",
        asked="work job employed employs: place firm organisation organization",
        nouns="employer company workplace job",
        holds=(
            rf"(?:work(?:s|ed|ing)?|employed)(?: as(?: \S+){{1,4}}?)? (?:for|at|by){_NAME}"
            rf"|is an? (?!student)(?:\S+ ){{1,3}}at{_NAME}|have a {_JOB} (?:at|with){_NAME}"
        ),
        begins=(
            rf"(?:started|began|got|took|landed|accepted|have|switched|changed) (?:\S+ ){{0,3}}?"
            rf"(?:work|working|{_JOB}s?)(?: as(?: \S+){{1,4}}?)? (?:at|with|for|to){_NAME}"
            rf"|(?:got )?hired (?:by|at){_NAME}|joined(?=(?: \^\S+)+ as an? )"
        ),
        may_begin=(
            f"(?:joined|started at|(?:\\S+ ){{0,2}}first (?:day|week) at){_NAME}{_NOT_AN_EMPLOYER}"
        ),
        ends=(
            f"(?:quit|left|lost) (?:my|his|her|the) {_JOB}|resigned|retired|is unemployed"
            "|(?:got )?(?:laid off|fired(?= $| from| last| yesterday| today)|sacked|made redundant)"
        ),
        keywords="work joined hired started first quit resigned retired laid redundant",
    ),
    _attribute(
        "occupation",
        asked="work job living",
        asked_as=r"(?!.*\b(?:where|who|lives?|lived)\b)",
        nouns="job occupation profession role title position",
        holds=r"work(?:s|ed|ing)?(?: (?:for|at)(?: \S+){1,4}?)? as",
        begins=(
            rf"(?:got )?promoted{_FROM} to|(?:retrained|qualified) as"
            rf"|(?:started|began|got|took|landed|have) (?:\S+ ){{0,3}}?(?:work|working|{_JOB}) as"
        ),
        ends="retired|is unemployed",
        keywords="work promoted retrained qualified retired",
    ),
    _attribute(
        "manager",
        asked="report manages: line",
        nouns="manager boss supervisor",
        holds=f"(?:report(?:s|ed|ing)?|answers?)(?: directly)? to{_NAME}",
        keywords="report answer",
    ),
    _attribute(
        "school",
        asked="study: go attend",
        nouns="school university college",
        holds=f"(?:stud(?:y|ies|ied|ying)(?: \\S+)?|is a student) at{_NAME}",
        begins=f"enrolled at{_NAME}",
        may_begin=f"transferred{_FROM} to{_NAME}",
        ends="graduated|dropped out",
        keywords="study enrolled transferred graduated",
    ),
    _attribute(
        "diet",
        asked="eat dietary vegan vegetarian pescatarian: meat fish follow restriction preference",
        asked_as=r"(?!.*\b(?:where|who|should|could)\b)",
        nouns="diet",
        holds=f"(?:is|was|eats?|follows?|is on){_DIETS}",
        begins=(
            f"(?:went|gone|became|become|turned|switched to|started){_DIETS}"
            f"|(?:started|is back to|(?:went|gone) back to) eating{_MEAT}"
            f"|eat(?:s|ing)?(?={_MEAT}.* (?:again|now) )"
        ),
        ends=f"(?:gave up|given up|stopped eating|quit){_MEAT}",
        keywords="vegan vegetarian pescatarian omnivore keto paleo meat fish",
    ),
    _attribute(
        "car",
        asked="drive: own make model",
        nouns="car vehicle",
        holds=r"driv(?:es?|ing) an?(?=(?: \S+){0,2} \^)",
        begins=(
            r"(?:bought|got|have|leased|picked up) (?:a|my|our) new car(?=(?: \S+){0,3} \^)"
            r"|(?:traded|swapped|replaced)(?: in)? (?:my|the|our) (?:old )?car(?: in)? (?:for|with)"
        ),
        ends="(?:sold|scrapped) (?:my|the|our) car",
        keywords="drive traded",
    ),
    _attribute(
        "phone number",
        asked="phone mobile cell telephone: contact reach",
        nouns="number",
        holds=r"(?:reached|reachable|is reachable) (?:on|at)(?= \d)",
        keywords="phone",
    ),
    _attribute(
        "name",
        asked="call: prefer go",
        nouns="name",
        holds=f"(?:call me|go(?:es)? by){_NAME}",
        begins=f"changed (?:my|his|her) name to{_NAME}",
        keywords="call go",
    ),
    _attribute(
        "pay",
        asked="earn paid: make year annual",
        nouns="salary income wage",
        holds=r"earn(?:s|ed|ing)?(?=(?: \S+)? \d)",
        begins=r"(?:got|had|given) a (?:pay )?(?:raise|rise)(?: \S+){0,2}? to",
        keywords="earn raise rise",
    ),
    _attribute(
        "partner",
        asked="dating",
        asked_as=r"(?!.*\bdates?\b)",
        nouns="partner girlfriend boyfriend",
        holds=f"dating{_NAME}",
        begins=f"started (?:dating|seeing){_NAME}",
        ends="(?:split|broke|broken) up",
        keywords="dating split broke",
    ),
    _attribute(
        "marital status",
        asked="married single engaged divorced marital relationship: status",
        nouns="",
        holds=f"(?:is|was)(?= (?:single|{_STATUS}) )",
        begins=f"got(?= {_STATUS} )",
        ends="(?:split|broke|broken) up",
        keywords="married single engaged divorced separated split",
    ),
)


# Most clauses match no pattern, and one look is enough to tell.
ANY_ATTRIBUTE = re.compile(
    "|".join(
        pattern.pattern
        for each in ATTRIBUTES
        for pattern in (each.holds, each.begins, each.may_begin, each.ends)
    )
)


def attributes_asked(question: str, question_terms: Collection[str]) -> list[Attribute]:
    named = (each for each in ATTRIBUTES if not each.asked_by.isdisjoint(question_terms))
    return [each for each in named if each.asked_as.match(question)]
