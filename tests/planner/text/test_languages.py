"""Questions in other languages are recognised, and English ones are left alone."""

import pytest

from planner.build import plan
from planner.question.reading import foreign_language
from planner.request import Request
from planner.text.inflection import WordForms
from planner.text.tokenizer import terms


def reading(question):
    return plan(Request(question)).reading


@pytest.mark.parametrize(
    ("question", "language", "words"),
    [
        ("Wann habe ich The Crown gesehen?", "german", "Crown gesehen"),
        ("Was macht der Hund im Garten?", "german", "macht Hund Garten"),
        ("meine Termine", "german", "Termine"),
        ("Qu’est-ce que j’ai acheté ?", "french", "acheté"),
        ("Où habite-t-il ?", "french", "habite-t-il"),
        ("¿Dónde trabajo?", "spanish", "trabajo"),
        ("Quando arriva Sara?", "italian", "arriva Sara"),
        ("Onde fica a minha escola?", "portuguese", "fica escola"),
        ("Waar staat mijn fiets?", "dutch", "staat fiets"),
        ("Var är min cykel?", "swedish", "cykel"),
        ("Gdzie jest mój rower?", "polish", "rower"),
        ("Где мой велосипед?", "russian", "велосипед"),
    ],
)
def test_only_the_words_that_matter_are_terms(question, language, words):
    read = reading(question)

    assert (foreign_language(read), read.spellings) == (language, tuple(words.split()))


@pytest.mark.parametrize(
    "question",
    [
        "Did my son die in the war?",
        "war hat die man",
        "son car pain",
        "Was Los Angeles hot?",
        "van der Berg address",
        "MIT deadline",
        "à la carte menu",
        "Dove soap?",
        "lake como price per night",
        "come home",
        "comment on PR 12",
        "What does ich liebe dich mean in the song?",
        "Who sang Que Sera Sera?",
        "café hours",
    ],
)
def test_english_with_words_of_other_languages_is_english(question):
    assert foreign_language(reading(question)) is None


def test_a_german_noun_is_not_taken_for_a_name():
    assert reading("Wo ist mein Schirm?").names == ()
    assert reading("Où est mon ami Marek ?").names == (("marek",),)


@pytest.mark.parametrize(
    ("language", "word", "forms", "others"),
    [
        ("german", "Schulen", "Schule", "Schuld Schulter"),
        ("german", "kaufen", "gekauft kauft", "Kaufmann"),
        ("german", "Häuser", "Haus", "Haut"),
        ("french", "l'école", "écoles d'école", "écologie"),
        ("french", "ouvre", "ouvrent", "livre"),
        ("spanish", "gatos", "gata", "gasto"),
        ("italian", "albergo", "dell'albergo", "albero"),
        ("ukrainian", "книга", "книги", "книгарня"),
    ],
)
def test_forms_of_a_word_meet_and_lookalikes_do_not(language, word, forms, others):
    found = WordForms(word, language)

    assert [term for term in terms(f"{forms} {others}") if term in found] == terms(forms)
