import gzip
import json
from datetime import UTC, datetime
from itertools import chain

import pytest

from retrieval import InputError
from retrieval.evaluation import (
    Corpus,
    Dataset,
    Question,
    read_beir,
    read_jsonl,
    read_locomo,
    read_longmemeval,
)
from tests.retrieval.evaluation import samples
from tests.retrieval.evaluation.samples import RECORDS, write_json, write_jsonl


@pytest.fixture
def locomo(tmp_path):
    conversations = [samples.locomo_conversation(name) for name in ("conv-26", "conv-30")]
    return read_locomo(write_json(tmp_path / "locomo.json", conversations))


def test_locomo_does_not_depend_on_the_order_of_keys(locomo, tmp_path):
    sample = samples.locomo_conversation("conv-26")
    sample["conversation"] = dict(reversed(sample["conversation"].items()))

    assert read_locomo(write_json(tmp_path / "a.json", [sample])).corpora[0] == locomo.corpora[0]


def test_locomo_stores_turns_with_captions_and_nothing_else(locomo):
    records = locomo.corpora[0].records
    assert records[0] == {
        "id": "D1:1",
        "text": "Look what I bought! [image: a red kayak]",
        "actor": "Ida",
        "thread": "session_1",
        "time": datetime(2023, 5, 8, 0, 5, tzinfo=UTC),
    }
    assert [record["id"] for record in records] == ["D1:1", "D1:2", "D2:1"]
    assert "SECRET" not in repr(records)


def test_locomo_keeps_questions_with_evidence_and_counts_the_rest(locomo):
    last_session = datetime(2023, 6, 20, 13, 56, tzinfo=UTC)
    assert locomo.corpora[0].questions == (
        Question("conv-26/0", "What did Ida buy?", {"D1:1": 1}, "4", last_session),
        Question("conv-26/3", "Any hobbies?", {"D1:1": 1, "D2:1": 1}, "1", last_session),
    )
    assert list(locomo.left_out.values()) == [2, 2]
    assert [corpus.split for corpus in locomo.corpora] == ["tuning", "held out"]


def test_published_locomo():
    dataset = read_locomo(samples.published("locomo/locomo10.json"))
    assert len(dataset.questions) == 1531
    assert sum(len(corpus.records) for corpus in dataset.corpora) == 5882


def test_selecting_by_name_and_by_count(locomo):
    def ids(**options):
        return [question.id for question in locomo.select(**options).questions]

    assert ids(only=["conv-30"]) == ["conv-30/0", "conv-30/3"]
    assert ids(limit=3) == ["conv-26/0", "conv-26/3", "conv-30/0"]
    assert len(locomo.select(limit=2).corpora) == 1
    with pytest.raises(InputError, match="no corpus 'conv-9': it has conv-26, conv-30"):
        locomo.select(only=["conv-9"])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_longmemeval_hides_which_sessions_are_evidence(tmp_path, pack):
    entries = [samples.longmemeval_question(id) for id in ("q1", "q2_abs")]
    (tmp_path / "data").write_bytes(pack(json.dumps(entries).encode()))
    dataset = read_longmemeval(tmp_path / "data")
    ((corpus,), (question,)) = dataset.corpora, dataset.questions

    assert "answer" not in repr(corpus.records)
    assert len(corpus.records) == 5
    assert [each["text"] for each in corpus.records if each["thread"] in question.relevant] == [
        "I keep bees on the roof.",
        "My bees swarmed.",
        "Honey is ready.",
    ]
    assert question.now == datetime(2023, 3, 1, 23, 48, tzinfo=UTC)
    assert (dataset.unit, dataset.left_out) == ("thread", {"abstention questions": 1})


@pytest.fixture
def marked(tmp_path):
    """The answer is in a message of each role, only in the assistant's, and in none."""
    entries = [samples.longmemeval_question(id) for id in ("both", "assistant", "none")]
    for entry in entries:
        for message in chain.from_iterable(entry["haystack_sessions"]):
            del message["has_answer"]
    for entry in entries[:2]:
        entry["haystack_sessions"][2][0] |= {"role": "assistant", "has_answer": True}
    entries[0]["haystack_sessions"][0][0]["has_answer"] = False
    entries[0]["haystack_sessions"][0][2]["has_answer"] = True
    return write_json(tmp_path / "data.json", entries)


def evidence(dataset, field):
    return {
        corpus.name: [r["text"] for r in corpus.records if r[field] in corpus.questions[0].relevant]
        for corpus in dataset.corpora
    }


def test_longmemeval_by_message_counts_the_marked_ones_of_either_role(marked):
    dataset = read_longmemeval(marked, unit="message")

    assert evidence(dataset, "id") == {
        "both": ["My bees swarmed.", "Honey is ready."],
        "assistant": ["Honey is ready."],
    }
    assert dataset.left_out == {"questions with no message marked has_answer": 1}
    assert "answer" not in repr(dataset.corpora[0].records)


def test_longmemeval_by_conversation_needs_a_marked_message_of_the_users(marked):
    dataset = read_longmemeval(marked, unit="conversation")

    assert evidence(dataset, "thread") == {"both": ["I keep bees on the roof.", "My bees swarmed."]}
    assert list(dataset.left_out.values()) == [2]
    assert len(read_longmemeval(marked).questions) == 3


def test_beir_reads_grades_titles_and_blank_texts(tmp_path):
    dataset = read_beir(samples.write_beir(tmp_path))
    records = dataset.corpora[0].records
    assert [(each["id"], each.get("title"), each["text"]) for each in records] == [
        ("d1", "Otters", "They hold hands asleep."),
        ("2", None, "Basalt is volcanic rock."),
        ("d3", "Only a title", "Only a title"),
    ]
    assert len({(each["kind"], each["time"]) for each in records}) == 1
    assert [(q.id, q.relevant, q.category) for q in dataset.questions] == [
        ("q1", {"d1": 2, "d4": 1}, "bridge")
    ]
    assert list(dataset.left_out.values()) == [1, 1]
    assert read_beir(tmp_path, split="dev").questions[0].relevant == {"2": 1}


def test_beir_names_a_bad_judgement(tmp_path):
    (samples.write_beir(tmp_path) / "qrels/test.tsv").write_text("q1\td1\t1\nq1 d1 1\n")
    with pytest.raises(InputError, match=r"test\.tsv, line 2: expected a query id"):
        read_beir(tmp_path)


@pytest.mark.parametrize("read", [read_locomo, read_longmemeval])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[{", "is not JSON"),
        (b"{}", "must be a list"),
        (b"[3]", "1: the entry that holds"),
        (b"[{}]", "1: the field '.*_id' is missing"),
        (b"[]", "has no question with evidence"),
        (gzip.compress(b"[]", mtime=0)[:-6], "cannot read"),
    ],
)
def test_a_file_in_another_layout_is_refused(tmp_path, read, content, cause):
    (tmp_path / "data.json").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "data.json")


def test_jsonl_takes_every_form_of_relevance(tmp_path):
    records = [{"id": 7, "text": "seven"}, {"id": "b", "text": "bee"}, {"text": "no id"}]
    questions = [
        {"text": "one", "relevant": 7, "category": 3, "now": "2026-01-02"},
        {"question": "list", "relevant": [7, "b"], "answer": "ignored"},
        {"text": "graded", "relevant": {"7": 2.0, "b": 0}},
        {"text": "none", "relevant": []},
    ]
    write_jsonl(tmp_path, records, questions)
    dataset = read_jsonl(tmp_path)
    assert dataset.questions == [
        Question("line-1", "one", {"7": 1}, "3", datetime(2026, 1, 2, tzinfo=UTC)),
        Question("line-2", "list", {"7": 1, "b": 1}),
        Question("line-3", "graded", {"7": 2}),
    ]
    assert dataset.left_out == {"questions with no relevant record": 1}


def test_jsonl_makes_a_corpus_of_each_tenant_and_asks_at_its_latest_time(tmp_path):
    records = [RECORDS[0] | {"tenant": "x"}, *(each | {"tenant": "y"} for each in RECORDS[:2])]
    questions = [{"text": "why", "relevant": ["a1"], "tenant": tenant} for tenant in "xy"]
    path = write_jsonl(tmp_path, records, questions)
    moved = (tmp_path / "records.jsonl").rename(tmp_path / "elsewhere.jsonl")
    corpora = read_jsonl(path, records=moved).corpora
    assert [(c.name, len(c.records), c.questions[0].now.day) for c in corpora] == [
        ("x", 1, 1),
        ("y", 2, 2),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_jsonl_as_windows_saves_it(tmp_path, encoding):
    expected = read_jsonl(write_jsonl(tmp_path))
    for path in tmp_path.glob("*.jsonl"):
        path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert read_jsonl(tmp_path / "questions.jsonl") == expected


def write_beir(folder, qrels):
    samples.write_beir(folder)
    samples.write_lines(folder / "queries.jsonl", [{"_id": "q", "text": "Who is Zoë?"}])
    (folder / "qrels/test.tsv").write_text(qrels)
    return folder


@pytest.mark.parametrize(
    "line",
    [f"q\tb\t{'9' * 400}", f"q\tb\t{'9' * 5000}", "q\tb\tnan", '"q\tb\t1\nq"\ta\t1'],
    ids=len,
)
def test_a_bad_judgement_is_named_by_its_line(tmp_path, line):
    with pytest.raises(InputError, match=r"test\.tsv, line 2: .{20,200}$"):
        read_beir(write_beir(tmp_path, f"q\ta\t1\n{line}\n"))


def test_of_two_judgements_the_later_counts(tmp_path):
    dataset = read_beir(write_beir(tmp_path, "q\ta\t1\nq\tb\t1\nq\ta\t0\nq\tb\t2\n"))

    assert dataset.questions[0].relevant == {"b": 2}


@pytest.mark.parametrize(("saved_as", "named"), [("cp1252", None), ("cp850", "cp850")])
@pytest.mark.parametrize(
    ("read", "write"),
    [
        (read_jsonl, lambda folder: write_jsonl(folder, [x | {"actor": "Zoë"} for x in RECORDS])),
        (read_beir, lambda folder: write_beir(folder, "q\ta\t1\n")),
        (read_locomo, lambda x: write_json(x / "a.json", [samples.locomo_conversation("Zoë")])),
        (
            read_longmemeval,
            lambda x: write_json(x / "a.json", [samples.longmemeval_question("Zoë")]),
        ),
    ],
)
def test_every_reader_detects_the_encoding_or_is_told_it(tmp_path, read, write, saved_as, named):
    expected = read(path := write(tmp_path))
    for file in tmp_path.glob("*.json*"):
        file.write_bytes(file.read_text().replace("\\u00eb", "ë").encode(saved_as))

    assert read(path, encoding=named) == expected
    with pytest.raises(InputError, match="line 1: not valid utf-8"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"text": "why"}, "'relevant' is missing"),
        ({"relevant": ["a1"]}, "'text' is missing"),
        ({"text": " ", "relevant": ["a1"]}, "not blank"),
        ({"text": "why", "relevant": ["zz"]}, "'zz' is not the id of any record"),
        ({"text": "why", "relevant": {"a1": 0.5}}, "grade of 'a1' must be a whole number"),
        ({"text": "why", "relevant": {"a1": 1e308}}, "grade of 'a1' must be at most"),
        ({"text": "why", "relevant": {"a1": 7**500}}, "grade of 'a1' must be at most"),
        ({"text": "why", "relevant": {"a1": float("inf")}}, "grade of 'a1' must be a whole"),
        ({"text": "why", "relevant": ["a1"], "now": "soon"}, "now must be"),
        ({"text": "why", "relevant": ["a1"], "tenant": "x"}, "tenant 'x'"),
        ({"text": "why", "relevant": ["a1"], "id": "q"}, "line 1 has the id 'q' too"),
    ],
)
def test_a_bad_question_is_named_by_its_line(tmp_path, row, cause):
    write_jsonl(tmp_path, questions=[{"id": "q", "text": "fine", "relevant": ["a1"]}, row])
    with pytest.raises(InputError, match=rf"questions\.jsonl, line 2: .*{cause}"):
        read_jsonl(tmp_path)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"text": "x", "speaker": "Bo"}, "unknown field 'speaker'"),
        ({"text": "x", "time": "01/02/2026"}, "time must be"),
        ({"text": "x", "id": "a1"}, "an earlier record has the id 'a1'"),
    ],
)
def test_a_bad_record_is_named_by_its_line(tmp_path, row, cause):
    write_jsonl(tmp_path, records=[RECORDS[0], row])
    with pytest.raises(InputError, match=rf"records\.jsonl, line 2: {cause}"):
        read_jsonl(tmp_path)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Question("q", "why", {}), "one or more ids"),
        (lambda: Question("q", "why", {"a": 0}), "grade of 'a'"),
        (lambda: Corpus("c", [{"text": "x"}], []), "each record's id in c"),
        (lambda: Corpus("c", RECORDS * 2, []), "2 records of c are called 'a1'"),
        (lambda: Dataset("d", [Corpus("c", RECORDS, samples.QUESTIONS * 2)]), "2 questions of d"),
    ],
)
def test_data_that_would_be_scored_wrongly_cannot_be_built(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
