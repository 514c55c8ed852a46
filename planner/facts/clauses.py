"""Cuts English text into the clauses that assert something, and finds their subjects and verbs.

There is no tagger. Function words, punctuation and endings are enough for most plain sentences.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from planner.text.english import BASE_FORMS, STOP_WORDS, word_set
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import split_words, token_terms

SPEAKER = word_set("i we")
DETERMINERS = word_set("a an the my our his her their your its this that")
PREPOSITIONS = word_set("""
    to into onto from for with at in on by of as near since after before until over about per
""")
COPULAS = word_set("am is are was were be been")
AUXILIARIES = COPULAS | word_set("have has had do does did")
_MODALS = word_set("will would could should might may must shall can cannot")
_PRONOUNS = SPEAKER | word_set("he she they it you")
_ADVERBS = word_set("""
    just now also still already not never no longer all both even since always often then please
""")
_JOINERS = word_set("and but so because although though while whereas when which who that since")
ASKING = word_set("what which who where when why how any anyone") | AUXILIARIES | _MODALS
SUPPOSING = word_set("if unless suppose supposing imagine whether maybe perhaps hopefully once")
# What follows one of these verbs is not claimed to be so.
IMAGINING = re.compile(
    "(?:wish|hop|dream|imagin|pretend|wonder|plan|want|consider|doubt|jok|sugges|propos|assum)"
    "(?:e|es|s|t|ts|ted|ed|ned|ing|ning)?|thinking|thought|let's"
)
_PAST_FORMS = word_set("left quit saw cut set put let rose") | BASE_FORMS.keys() - word_set("""
    children feet men mice teeth wives women goes
""")
_ADJECTIVES = word_set("married engaged divorced separated widowed unemployed red called named")
# After a plural, only its being common shows that a word is the verb: "alerts go to Ana".
_COMMON_VERBS = word_set("go run use live work start begin end cost meet take get come open happen")
_OPENINGS = {("make", "it"), ("make", "that"), ("call", "me"), ("first", "day"), ("first", "week")}
_CONTRACTED = {"s": "is", "m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would"}
_REFERS_BACK = re.compile(r"(?:\w+,? )?(?:it|he|she|they)\b", re.I)
# A sentence that opens so supposes something, or hands over a text to work on.
NOT_ASSERTED = re.compile(
    r"\W*(?:(?:please|can you|could you|let's) )?"
    r"(?:if|what if|suppose|imagine|pretend|assume|say|translate|write|rewrite|proofread|correct)"
    r"\b",
    re.I,
)
_STOPS = re.compile(r"[,;:()!—–=]| - |→|->")
_MOST_WORDS = 120  # of a sentence; longer ones are lists or code


class Word(NamedTuple):
    text: str  # folded, and with contractions spelt out
    raw: str
    stop: str  # the punctuation before it, if any
    is_capital: bool  # inside a sentence, so probably a name
    owns: bool  # as "Ana" does in "Ana's"
    is_adverb: bool
    is_finite: bool  # an auxiliary, a modal or a past form
    terms: tuple[str, ...]


class Clause(NamedTuple):
    subject: list[Word]  # empty if it is left out, as in "Sold the car"
    helpers: list[str]  # the auxiliaries and adverbs before the verb
    predicate: list[Word]  # from the main verb on; "is" stands for any present copula
    lead_in: list[Word]  # "last week", "from now on"


def asserted_clauses(text: str) -> Iterator[Clause]:
    """Leaves out questions, wishes and suppositions. "It" and "she" become the last subject."""
    last: list[Word] = []
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        if NOT_ASSERTED.match(sentence) and ": " in sentence:  # "Translate: I live in Rome"
            continue
        parts = list(_cut(_words(sentence)))
        is_unreal = False
        for number, words in enumerate(parts):
            joiner = words[0].text if words[0].text in _JOINERS and len(words) > 1 else ""
            words = words[bool(joiner) :]
            clause = _parsed(words)
            before = {word.text for word in (*clause.lead_in, *clause.subject)} | {*clause.helpers}
            is_unreal = (is_unreal and joiner != "but") or not SUPPOSING.isdisjoint(before)
            is_unreal = is_unreal or bool(IMAGINING.fullmatch(_main_verb(clause)))
            pronoun = clause.subject[0].text if clause.subject else ""
            if (number and not pronoun) or (last and _refers_back(pronoun, last)):
                clause = clause._replace(subject=last)
            last = clause.subject
            asks = "?" in sentence and (number == len(parts) - 1 or words[0].text in ASKING)
            if clause.predicate and not (asks or is_unreal):
                yield clause


def sentence_groups(text: str) -> Iterator[str]:
    """Pieces that can be read alone: each sentence, with those after it that refer back to it."""
    starts = [start for start, _ in sentence_spans(text) if not _REFERS_BACK.match(text, start)]
    for start, end in pairwise(sorted({0, *starts, len(text)})):
        yield text[start:end]


def is_past(word: str) -> bool:
    return word in _PAST_FORMS or (len(word) > 3 and word.endswith("ed") and word[-3] != "e")


def _main_verb(clause: Clause) -> str:
    return clause.predicate[0].text if clause.predicate else ""


def _refers_back(pronoun: str, last: list[Word]) -> bool:
    return pronoun in ("it", "he", "she", "they") and last[0].text not in SPEAKER


def _words(sentence: str) -> list[Word]:
    pieces, raws, folds, bares = split_words(sentence)
    words = []
    for at, (raw, folded, bare) in enumerate(zip(raws[:_MOST_WORDS], folds, bares, strict=False)):
        gap = pieces[2 * at]
        stop = found[0] if gap != " " and (found := _STOPS.search(gap)) else ""
        is_capital = at > 0 and raw != raw.lower() and (bare not in STOP_WORDS or raw == "May")
        ending = folded[len(bare) + 1 :]
        if folded.endswith("n't"):
            stem = {"wo": "will", "ca": "can"}.get(folded[:-3], folded[:-3])
            words += [_word(stem, stop=stop), _word("not")]
        elif not ending or bare == "let":
            words.append(_word(folded, raw, stop, is_capital))
        elif ending == "s" and not _stands_for_is(bare, "".join(folds[at + 1 : at + 2])):
            words.append(_word(bare, raw, stop, is_capital, owns=True))
        else:
            words += [_word(bare, raw, stop, is_capital), _word(_CONTRACTED[ending])]
    return words


def _stands_for_is(word: str, following: str) -> bool:
    """Whether the "'s" after a word is a verb, not a possessive."""
    is_verb = word in STOP_WORDS or following in STOP_WORDS or is_past(following)
    return is_verb or following[:1].isdigit()


def _word(
    text: str, raw: str = "", stop: str = "", is_capital: bool = False, *, owns: bool = False
) -> Word:
    is_adverb = text in _ADVERBS or (text.endswith("ly") and len(text) > 5 and text != "family")
    is_finite = text in AUXILIARIES or text in _MODALS or is_past(text)
    if is_capital:
        is_adverb = is_finite = False
    return Word(text, raw or text, stop, is_capital, owns, is_adverb, is_finite, token_terms(text))


def _cut(words: list[Word]) -> Iterator[list[Word]]:
    """A clause ends, once it has a verb, where another subject or verb begins."""
    start, has_verb = 0, False
    for at in range(len(words)):
        if has_verb and _begins_clause(words, at):
            yield words[start:at]
            start, has_verb = at, False
        has_verb = has_verb or _is_verb(words, at, start)
    if words:
        yield words[start:]


def _begins_clause(words: list[Word], at: int) -> bool:
    word, ahead = words[at], words[at + 1 : at + 7]
    if word.stop in (";", "—", " - ", "–") or (word.stop and word.text in ASKING):
        return True
    if word.text in _PRONOUNS:
        return word.text not in ("it", "you") or (bool(ahead) and ahead[0].is_finite)
    if word.text in _JOINERS and ahead:
        verb = next((each for each in ahead if not each.is_adverb), word)
        if verb.text in _PRONOUNS or verb.is_finite or ahead[0].text == "now":
            return True
    if word.text in _JOINERS or word.stop:
        return word.is_finite or _has_own_verb(ahead)
    return False


def _has_own_verb(ahead: list[Word]) -> bool:
    for word in ahead:
        if word.stop or word.text in _JOINERS or word.text in _PRONOUNS:
            return False
        if word.is_finite:
            return True
    return False


def _is_verb(words: list[Word], at: int, start: int) -> bool:
    word = words[at]
    before = [each for each in words[max(start, at - 3) : at] if not each.is_adverb]
    if before and before[-1].text in _PRONOUNS and not word.stop:
        return not word.is_adverb and word.text != "and"
    if before and (before[-1].text in DETERMINERS or before[-1].owns):
        return word.text in AUXILIARIES  # "my preferred editor"
    if word.is_finite:
        return True
    if word.is_capital or word.text in STOP_WORDS or at + 1 == len(words):
        return False
    following = words[at + 1]
    if not before:  # "Switching to Helix", "Make it 4pm", "First day at Wren"
        if (word.text, following.text) in _OPENINGS:
            return True
        return word.text.endswith("ing") and following.text in PREPOSITIONS | DETERMINERS
    if before[-1].text.endswith("s") and word.text in _COMMON_VERBS:
        return not following.is_finite
    is_third_person = word.text.endswith("s") and not word.text.endswith(("ss", "us"))
    has_subject = before[-1].text not in STOP_WORDS and not word.stop and not word.owns
    is_noun = following.stop or any(each.is_finite for each in words[at + 1 : at + 3])
    return is_third_person and has_subject and not is_noun


def _parsed(words: list[Word]) -> Clause:
    verb = next((at for at in range(len(words)) if _is_verb(words, at, 0)), None)
    if verb is None:
        return _fragment(words)
    start = _subject_start(words[:verb])
    helpers = [word.text for word in words[start:verb] if word.is_adverb]
    subject = [word for word in words[start:verb] if not word.is_adverb]
    at = verb
    while at < len(words) and _is_helper(words[at]):
        helpers.append(words[at].text)
        at += 1
    rest, main = words[at:], words[at].text if at < len(words) else ""
    auxiliary = next((each for each in reversed(helpers) if each in AUXILIARIES), None)
    is_participle = (is_past(main) or main.endswith("ing")) and not rest[0].is_capital
    is_participle = is_participle and main not in _ADJECTIVES
    if auxiliary and not is_participle and not auxiliary.startswith("d"):
        linking = {"was": "was", "were": "was", "had": "had", "has": "have", "have": "have"}
        rest = [_word(linking.get(auxiliary, "is")), *rest]
    return Clause(subject, helpers, rest, words[:start])


def _is_helper(word: Word) -> bool:
    is_helper = word.text in AUXILIARIES or word.text in _MODALS or word.is_adverb
    return is_helper and not word.is_capital


def _subject_start(words: list[Word]) -> int:
    """Past any lead-in: "good news, the", "last week I"."""
    start = 0
    for at, word in enumerate(words[1:], 1):
        is_joined = words[at - 1].text in PREPOSITIONS or words[at - 1].text == "and"
        opens = word.text in DETERMINERS and (not is_joined or words[at - 2].text == "now")
        if word.stop or word.text in _PRONOUNS or opens:
            start = at
    return start


def _fragment(words: list[Word]) -> Clause:
    """Notes such as "wifi password: heron" and "standup at 10" are read with an "is"."""
    for at, word in enumerate(words[1:], 1):
        is_value = word.text[:1].isdigit() or word.text in PREPOSITIONS - {"of", "for"}
        if (
            is_value
            or word.text == "now"
            or (word.stop not in ",()" and not _has_colon(words[at + 1 :]))
        ):
            start = _subject_start(words[:at])
            return Clause(words[start:at], [], [_word("is"), *words[at:]], words[:start])
    return Clause(words, [], [], [])


def _has_colon(words: list[Word]) -> bool:
    return any(word.stop == ":" for word in words)
