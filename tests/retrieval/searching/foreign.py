"""Model-written notes in several languages, with questions that they do and do not answer."""

from typing import NamedTuple


class Notebook(NamedTuple):
    notes: list[str]
    answered: dict[str, int]  # each question, and the place of its answer
    unanswered: list[str]


NOTEBOOKS = {
    "german": Notebook(
        [
            "Ich habe zwei Fahrräder im Keller.",
            "Mein Vermieter heißt Herr Pohl.",
            "Wir haben das Sofa in Bremen gekauft.",
            "Ich wohne seit März in Kassel.",
            "Die Katze ist gegen Tollwut geimpft.",
            "Das Konzert war viel zu laut, aber ich habe es genossen.",
        ],
        {"Wo ist mein Fahrrad?": 0, "Wie heißt mein Vermieter?": 1, "Wo wohnen wir?": 3},
        ["Welche Blutgruppe habe ich?", "Wann ist die Hochzeit meiner Schwester?"],
    ),
    "french": Notebook(
        [
            "L'assurance de la maison coûte 300 euros.",
            "Je suis allergique aux noix.",
            "Nous avons planté des tomates dans le jardin.",
            "Mon dentiste est le docteur Morel.",
            "Le train pour Lyon est à huit heures.",
            "J'ai fini le puzzle que tu m'as offert.",
        ],
        {
            "Combien coûtent mes assurances ?": 0,
            "Quelles sont mes allergies ?": 1,
            "Qu'est-ce que nous avons planté ?": 2,
        },
        ["Quel est le nom de mon chat ?", "Où est-ce que j'ai mis le passeport ?"],
    ),
    "spanish": Notebook(
        [
            "Soy alérgica a los gatos.",
            "Trabajo en una farmacia de Vigo.",
            "Las llaves están en el cajón de la cocina.",
            "Mi hermano toca el violín.",
            "Tengo que pintar la valla.",
            "El vuelo a Lima sale el martes.",
        ],
        {"¿Qué alergias tengo?": 0, "¿Dónde trabajo?": 1, "donde esta la llave": 2},
        ["¿Cuál es la contraseña de mi banco?", "¿Cuándo tengo que ir al dentista?"],
    ),
    "italian": Notebook(
        [
            "Il numero dell'idraulico è sul frigo.",
            "Ho comprato due biglietti per Napoli.",
            "Mia sorella abita a Trento.",
            "La caldaia è stata riparata.",
            "Il corso di nuoto costa 60 euro.",
            "Sono stanco di questa pioggia.",
        ],
        {"Chi è il mio idraulico?": 0, "Quale biglietto ho comprato?": 1},
        ["Qual è la targa della mia macchina?", "Come si chiama il mio cane?"],
    ),
    "portuguese": Notebook(
        [
            "As vacinas do cão estão em dia.",
            "Eu moro em Braga desde maio.",
            "A minha tia faz anos em agosto.",
            "O aluguel subiu para 700 euros.",
            "Tenho uma aula de piano na sexta.",
            "O forno não aquece.",
        ],
        {"Que vacina tem o meu cão?": 0, "Onde é que nós moramos?": 1},
        ["Qual é a senha do meu banco?", "Onde está o meu passaporte?"],
    ),
    "dutch": Notebook(
        [
            "De sleutels liggen in de schuur.",
            "Ik werk bij een bakkerij in Delft.",
            "Mijn zus heeft een tweeling.",
            "Het dak is in mei gerepareerd.",
            "Ik heb de trein gemist.",
            "We eten op vrijdag altijd vis.",
        ],
        {"Waar is mijn sleutel?": 0, "Waar heb ik gewerkt?": 1},
        ["Wat is het wachtwoord van mijn bank?", "Wanneer heb ik mijn paspoort verlengd?"],
    ),
    "russian": Notebook(
        ["Ключи лежат в ящике.", "Я не люблю, когда у меня гости.", "Мой брат живёт в Твери."],
        {"Где мой ключ?": 0},
        ["Когда у меня экзамен?"],
    ),
}
