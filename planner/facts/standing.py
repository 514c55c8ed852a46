"""Finds what a speaker says of themselves that stays true: "I am vegan", not "I am late"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.facts.attributes import ATTRIBUTES
from planner.facts.clauses import NOT_ASSERTED, is_past
from planner.facts.statements import Status, statements_in
from planner.text.english import STOP_WORDS, word_set
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import fold, terms

_TEXT_READ = 4000  # characters; what follows is most often something pasted
_ADVERB = (
    "(?:also|still|now|just|always|usually|often|never|rarely|only|really|actually|currently"
    "|finally|recently|mostly|generally|normally|absolutely|strongly|much|very|so|quite|pretty"
    "|definitely|particularly|especially|already|not|no longer|do not|can not|do|a bit"
    "|a little) "
)
_ADVERBS = f"(?:{_ADVERB})*+"
_QUOTED = re.compile(r'```.*?(?:```|$)|^>[^\n]*|["“](?:I|My|We)\b[^"”\n]*["”]', re.DOTALL | re.M)
_EXPANDED = {
    "i'm": "i am",
    "im": "i am",
    "i've": "i have",
    "i'd": "i would",
    "we're": "we are",
    "we've": "we have",
    "don't": "do not",
    "doesn't": "do not",
    "does not": "do not",
    "isn't": "is not",
    "can't": "can not",
    "cannot": "can not",
}
_CONTRACTIONS = re.compile(rf"\b(?:{'|'.join(_EXPANDED)})\b")
_CLAUSE_BREAK = re.compile(
    r"(?:[,;:(—–]| - )\s*(?:(?:and|but|so) )?"
    r"(?=(?:i|we|my|our|please|always|never|what|how|where|which|can|could|any)\b)"
    r"|\b(?:and|but|because|since|as|so|btw|fyi|(?:remember|note|mind)(?: that)?) "
    r"(?=(?:i|we|my|our) )"
)
# These tie a clause to the moment, or to what the assistant has just said.
_PASSING = re.compile(
    r"\b(?:today|tonight|tomorrow|right now|this (?:morning|afternoon|evening|week|weekend|time)"
    r"|next (?:week|weekend)|for now|at the moment|ideas?|suggestions?|recommendations?"
    r"|you(?:'ve)? (?:mention|suggest|recommend|list|provid)ed)\b"
)
_ABOUT_THE_CHAT = (
    r"(?:that|this|these|those|it|them|you|your|how|what|both|all of"
    r"|the (?:\w+ )?(?:sound|tip|option|way you|first|second|last)s?)\b"
)
_MOODS = word_set("""
    about afraid aware back bored busy concerned confused curious disappointed done eager excited
    fine free glad good grateful happy here home hungry impressed intrigued keen late lost nervous
    off ok okay on open out pleased ready relieved sad set sick sorry stressed stuck sure surprised
    thankful thirsty thrilled tired torn unable unsure up upset well worried at all almost kind
    interested fortunate lucky close to
""")
_LASTING_ACTIVITIES = "living|working (?:as|at|for|in)|studying|learning|training|raising|renting"
# These speak of the conversation, or of what is yet to happen.
_NOT_HABITS = word_set("""
    agree apologise apologize appreciate ask assume believe bet expect feel figure find forget get
    guess hear hope imagine intend keep know look mean mind need notice plan promise realise realize
    recall reckon remember request say see seem suggest suppose suspect thank think try understand
    want wanna wish wonder wait even left saw put set read cut hit let
""")
_THE_TASK = (
    "question|problem|issue|guess|point|plan|idea|concern|request|mistake|bad|apolog|code|script"
    "|error|test|build|output|answer|thought|understanding|message|task"
)
_LASTING_CHANGES = (
    "moved (?:back |house )?(?:to|from)|relocated|settled in|joined|became|become|switched"
    "|quit|stopped|gave up|given up|adopted|retired|graduated|married|sold"
    "|got (?:married|engaged|divorced)"
    r"|turned \d|grew up|was born|(?:was|been) diagnosed|(?:went|gone) (?:vegan|vegetarian)"
    r"|(?:started|got|took) (?:working|a new job|a job|at)|started (?:eating|drinking)"
)
_PREDICATES = (
    f"(?:have {_ADVERBS})?(?P<change>{_LASTING_CHANGES})",
    f"(?:am|are|have (?:always )?been) {_ADVERBS}(?P<state>.+)",
    r"have (?:got )?(?:an?|no|one|two|three|four|five|\d+) (?P<owned>.+)",
    f"have {_ADVERBS}(?P<had>.+)",
    r"(?P<habit>[a-z]++)(?!') ?(?P<object>.*)",
)
_STANDING = re.compile(f"(?:i|we) {_ADVERBS}(?:{'|'.join(_PREDICATES)})")
_ATTRIBUTE = re.compile(
    rf"(?:my|our) (?!(?:\w+ )?(?:{_THE_TASK}))((?:[\w'-]+ ){{1,4}}?)"
    r"(?:is|are|has|lives|works|likes|loves|hates|prefers) (?!(?:not |still )?\w+ing\b)"
)
_INSTRUCTION = re.compile(
    r"(?:please |you can )?"
    r"(?:call me (?!(?:back|at|on|when|if|later|in)\b)|from now on|always |never (?!mind))"
)
_ROLE = re.compile(
    r"as an? (?!result|matter|rule|first|next|start|side|follow|reminder|bonus|last)"
)
# Only before these verbs, since "user accounts expire" is not about a person.
_THE_USER = re.compile(
    rf"^(?:the )?user(?:('s)| ({_ADVERBS})(?:(is|has)|(prefer|like|love|enjoy|hate|dislike|live"
    r"|work|use|own|speak|eat|drink|drive|play|avoid|moved|joined|quit)s?)\b)"
)

_I = f"^(?:i|we) (?:(?:am|are|have|been) |{_ADVERB})*+"
_A_NAME = r"(?! (?:an?|the|my|our|night|home|hours|weekends)\b)"  # "I live in a flat" has none
# Each of these has one value at a time. A bare "moved to" is not here: it may be to Postgres.
_SLOTS = {
    "home": rf"{_I}(?:live|living|based|settled|relocated|moved house) (?:in|to)\b{_A_NAME}",
    "employer": rf"{_I}(?:(?:started )?work(?:ing)?|\w+ a (?:new )?job) (?:at|for)\b{_A_NAME}",
    "job": rf"{_I}(?:(?:started )?work(?:ing)?|\w+ a (?:new )?job) as\b",
    "name": r"^my name is|\bcall me\b",
    "age": r"^i (?:\w+ )?(?:am|turned) \d+(?: years old| now)?\W*$",
    "diet": rf"{_I}(?:went |gone |became )?(?:an? )?(?:vegan|vegetarian|pescatarian|omnivore)\b",
}
_SINGLE = re.compile(
    r"favou?rite|\b(?:name|address|number|email|birthday|age|job|title|role|employer|manager|boss"
    r"|doctor|dentist|landlord|timezone|zone|size|budget|salary|rent|phone|laptop|car|goal) $"
)
_ENDED = re.compile(
    r"\b(?:not|never|no longer|no|quit|stopped|g[ai]ven? up|sold|(?:switched|moved) from"
    r"|hate|dislike)\b"
    r"(.*?)(?:[,;]|\b(?:and|but|(?<!allergic )to|last|ago)\b|$)"
)
_UPDATE = re.compile(
    r"\b(?:now|nowadays|these days|instead|any ?more|no longer|quit|stopped|g[ai]ven? up|sold"
    r"|switched|moved from)\b"
)
_OF_ATTRIBUTES = frozenset(terms(" ".join(each.keywords for each in ATTRIBUTES)))
_EMPTY = frozenset(terms("anymore longer actually still finally always big huge nowadays instead"))
_BINDING = re.compile(
    r"\b(?:allerg|intoleran|vegan|vegetarian|pescatarian|co?eliac|diabet|kosher|halal|pregnan"
    r"|wheelchair|gluten|(?:not|never) (?:eat|drink))"
)
# A person has one of these at a time, so "I drive a Golf now" replaces "I drive a Polo".
_EXCLUSIVE_VERBS = word_set("bank drive ride commute earn weigh pay rent report wake wear")


class Statement(NamedTuple):
    """One clause that stays true."""

    sentence: str  # the whole of it, as written
    terms: frozenset[str]  # what it affirms or denies
    affirms: bool = True
    slots: frozenset[str] = frozenset()  # what it gives the one value of, such as "home"
    verb: str | None = None  # of a habit that excludes others of its kind
    is_update: bool = False  # it says "now", "no longer" or the like
    binds: bool = False  # it is an instruction, or a limit such as an allergy


def standing_statements(text: str, *, third_person: bool = False) -> Iterator[Statement]:
    """With `third_person`, "the user" counts as "I", as in the notes that an agent takes."""
    text = _QUOTED.sub(" ", text[:_TEXT_READ])
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        plain = _CONTRACTIONS.sub(lambda found: _EXPANDED[found[0]], fold(sentence).lstrip("-*• "))
        if NOT_ASSERTED.match(plain):
            continue
        clauses = _CLAUSE_BREAK.split(_THE_USER.sub(_as_i, plain) if third_person else plain)
        # "I'm vegan, what can I cook?" states something before it asks.
        stated = [each for each in map(str.strip, clauses) if each and not each.endswith("?")]
        found = list(filter(None, (_statement(sentence, clause) for clause in stated)))
        yield from found or _attribute_changes(sentence)


def _attribute_changes(sentence: str) -> Iterator[Statement]:
    """The changes that a search follows, in any of their wordings: "I got promoted to lead"."""
    if not _OF_ATTRIBUTES.isdisjoint(terms(sentence)):
        for each in statements_in(sentence):
            is_change = each.status in (Status.CHANGED, Status.ENDED) and not each.looks_back
            if is_change and each.attributes and not each.subject:
                yield Statement(sentence, each.terms)


def _as_i(found: re.Match[str]) -> str:
    possessive, adverbs, auxiliary, verb = found.groups()
    return "my" if possessive else f"i {adverbs}{verb or ('am' if auxiliary == 'is' else 'have')}"


def _statement(sentence: str, clause: str) -> Statement | None:
    own, attribute = _STANDING.match(clause), _ATTRIBUTE.match(clause)
    instructs = _INSTRUCTION.match(clause)
    is_standing = _lasts(own) if own else attribute or instructs or _ROLE.match(clause)
    if not is_standing or (_PASSING.search(clause) and not (instructs or (own and own["change"]))):
        return None
    ended = _ENDED.search(clause)
    content = frozenset(terms(ended[1] if ended else clause)) - _EMPTY
    slots = {slot for slot, wording in _SLOTS.items() if re.search(wording, clause)}
    if attribute and _SINGLE.search(attribute[1]):
        slots.add(" ".join(term for term in terms(attribute[1]) if term not in ("new", "current")))
    return Statement(
        sentence=sentence,
        terms=content,
        affirms=not ended,
        slots=frozenset(() if ended else slots),
        verb=own["habit"] if own and not ended and own["habit"] in _EXCLUSIVE_VERBS else None,
        is_update=bool(_UPDATE.search(clause)),
        binds=bool(instructs or _BINDING.search(clause)),
    )


def _lasts(found: re.Match[str]) -> bool:
    if found["change"]:
        return True
    if state := found["state"]:
        first = re.split(r"\W", state)[0]
        if first.endswith("ing"):
            return bool(re.match(_LASTING_ACTIVITIES, state))
        return first not in _MOODS and not re.match(
            rf"\w+ (?:in|with|by) {_ABOUT_THE_CHAT}|\w+ in \w+ing", state
        )
    if owned := found["owned"]:
        return not re.match(
            rf"(?:\w+ ){{0,2}}(?:{_THE_TASK}|meeting|call|appointment|clue|feeling|doubt)", owned
        )
    if had := found["had"]:  # "I have asthma", but not "I have to go" or "I have tried"
        first = re.split(r"\W", had)[0]
        if re.match(r"(?:lived|worked|played|loved|liked|hated|preferred)\b", had):
            return True
        return not (
            first in STOP_WORDS or is_past(first) or first in _NOT_HABITS or first.endswith("ly")
        )
    habit = found["habit"]
    if habit == "own":
        return True
    if habit == "would":
        return bool(re.match(r"(?:rather|prefer) (?:you|not|short|brief)", found["object"]))
    is_verb = not (
        habit in STOP_WORDS or habit in _NOT_HABITS or is_past(habit) or habit.endswith("ly")
    )
    return is_verb and not re.match(_ABOUT_THE_CHAT, found["object"])
