from concurrent.futures import ThreadPoolExecutor

import pytest

from retrieval import Embedder, InputError, ModelError
from retrieval.writing import reembedding
from tests.conformance.matrix import (
    on_each_database,
    on_each_search_and_write_path,
    on_each_write_path,
    on_one_store,
)
from tests.toy_models import NEW, OLD, WIDE, by_meaning, makers, store_of, stored_rows, toy

LONG = "\n\n".join([*(f"filler{n} " * 90 for n in range(2)), "silver samovar " * 60])


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(reembedding, "_PAGE", 3)


@pytest.fixture
def memory(connect):
    memory = connect(embedder=OLD)
    texts = {"a": "blue kettle", "b": "green tea", "c": "red door", "d": LONG}
    memory.add_many({"id": id, "text": text, "thread": "t"} for id, text in texts.items())
    memory.for_tenant("ben").add("black cat", id="a", title="pets", metadata={"n": 1})
    return memory


def once_at(text, action, name="wide", dimensions=64):
    """A model that runs `action` when it is first given `text`."""
    pending = [action]

    def before(texts):
        if text in texts and pending:
            pending.pop()()

    return toy(name, dimensions, before)


def fail():
    raise ConnectionError("the model went away")


@pytest.mark.parametrize("model", [NEW, WIDE], ids=["same size", "another size"])
@on_each_search_and_write_path
def test_every_tenant_moves_and_nothing_else_changes(connect, memory, model):
    def content():
        rows = stored_rows(memory).items()
        return {at: row._replace(revision=0, vectors=b"") for at, row in rows}

    ben, before, told = memory.for_tenant("ben"), content(), []
    assert by_meaning(memory, "green tea") == "b"

    assert memory.reembed(model, progress=lambda *counts: told.append(counts)) == 5

    assert (makers(memory), content()) == ({model.name}, before)
    assert (told[0], told[-1], sorted(told)) == ((0, 5), (5, 5), told)
    assert memory.cache.stats.size == 0
    ben.add("white dog", id="b")
    for client in (memory, connect(embedder=model)):
        assert by_meaning(client, "green tea") == "b"
        assert by_meaning(client, "silver samovar") == "d"
        assert by_meaning(client.for_tenant("ben"), "white dog") == "b"
    with pytest.raises(ModelError, match=rf"'{model.name}'.*'old'.*reembed"):
        connect(embedder=OLD)


@on_each_search_and_write_path
def test_clients_that_were_open_are_refused_the_old_model(connect, memory, text_only):
    searcher, writer, editor, newcomer, supplier = (
        connect(embedder=model) for model in (OLD, OLD, OLD, OLD, None)
    )
    searcher.search("kettle")  # and its response is now cached
    text_only.search("kettle")
    for client in (writer, editor, newcomer):
        client.add("grey mouse", id="e")
    supplier.add("grey mouse", id="e", vector=OLD.documents(["grey mouse"])[0])

    memory.reembed(NEW)

    for attempt in (
        lambda: searcher.search("kettle"),
        lambda: writer.add("late"),
        lambda: editor.update("a", text="late"),
        lambda: newcomer.for_tenant("cy").add_many([{"text": "late"}]),
    ):
        for _ in range(2):
            with pytest.raises(ModelError, match=r"reembed.*'new'.*'old'"):
                attempt()
    for attempt in (supplier.add, supplier.search):
        with pytest.raises(ModelError, match=r"reembed.*'new'.*ready vectors"):
            attempt("late", vector=[1] * 48)
    text_only.update("a", actor="Bo")
    assert text_only.search("kettle").hits[0].actor == "Bo"
    assert (makers(memory), len(stored_rows(memory))) == ({"new"}, 6)


@on_each_search_and_write_path
def test_each_phase_can_be_interrupted_and_run_again(connect, memory, text_only):
    # Three pages are cleared and three filled. The model alternates, so no run skips a phase.
    points = [("replace_model", 1), ("renew_epochs", 1), ("swap_each", 2), ("renew_epochs", 2)]
    points += [("replace_model", 2), ("swap_each", 5), ("replace_model", 3)]
    for (name, calls), model in zip(points, [WIDE, NEW] * 4, strict=False):
        interrupt(memory, model, name, calls)
        assert len(makers(memory) - {None}) <= 1
        response = text_only.search("kettle")
        assert (response.hits[0].id, response.degraded) == ("a", None)

        memory.reembed(model)

        assert makers(memory) == {model.name}
        assert by_meaning(memory, "red door") == "c"


def interrupt(memory, model, name, call):
    """Run `reembed`, and make call number `call` of the store's method `name` fail."""
    store, calls = store_of(memory), iter(range(1, 1000))
    method = getattr(store, name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, name, lambda *args: fail() if next(calls) == call else method(*args))
        with pytest.raises(ConnectionError):
            memory.reembed(model)


@on_one_store
def test_while_old_vectors_are_removed_no_model_is_accepted(connect, memory):
    interrupt(memory, NEW, "swap_each", 1)

    for attempt in (
        lambda: connect(embedder=OLD),
        lambda: connect(embedder=NEW),
        lambda: memory.search("kettle"),
        lambda: memory.add("late"),
    ):
        with pytest.raises(ModelError, match=r"reembed is moving the store to 'new'.*again"):
            attempt()
    assert connect(embedder=None).reembed(OLD) == 5  # one can also go back
    assert makers(memory) == {"old"}


@pytest.mark.parametrize(("then", "embedded"), [(WIDE, 1), (NEW, 6)], ids=["same", "another"])
@on_each_database
def test_an_unfinished_store_says_so_and_resumes(connect, memory, then, embedded):
    with pytest.raises(ModelError, match="went away"):
        memory.reembed(once_at("filler0" + " filler0" * 89, fail))
    client = connect(embedder=WIDE)
    client.add("grey mouse", id="e")
    for each in (memory, client):
        response = each.search("samovar")
        assert response.hits[0].id == "d"
        assert "reembed has not finished" in response.degraded

    assert connect(embedder=None).reembed(then) == embedded

    assert makers(memory) == {then.name}
    assert by_meaning(client if then is WIDE else connect(embedder=then), "silver samovar") == "d"


@on_one_store
def test_with_the_same_model_only_missing_vectors_are_made(connect, memory, text_only):
    text_only.add("grey mouse", id="e")
    text_only.add("ready", id="f", vector=[1] * 48)

    assert connect(embedder=None).reembed(OLD) == 1

    assert by_meaning(memory, "grey mouse") == "e"
    assert makers(memory) == {"old", "unknown"}
    memory.reembed(NEW)
    assert makers(memory) == {"new"}


@pytest.mark.parametrize("vector", [None, [1] * 48], ids=["text only", "ready vectors"])
@on_each_database
def test_a_store_without_a_model_gets_one(connect, text_only, vector):
    text_only.add_many({"id": text, "text": text, "vector": vector} for text in ("tea", "door"))

    assert text_only.reembed(NEW) == 2

    assert makers(text_only) == {"new"}
    assert by_meaning(text_only, "door") == "door"


@on_each_write_path
def test_edits_made_meanwhile_are_kept(memory, text_only):
    def edit():
        text_only.delete("a")
        text_only.update("b", text="black coffee")

    memory.reembed(once_at("blue kettle", edit))

    assert [record.text for record in memory.records()] == ["black coffee", "red door", LONG]
    assert makers(memory) == {"wide"}


@pytest.mark.parametrize("own", [False, True], ids=["another client", "the same client"])
@on_each_database
def test_work_that_the_change_overtakes_is_refused(connect, memory, text_only, own):
    for attempt, model in (("add", NEW), ("search", WIDE)):
        text_only.reembed(OLD)

        def overtake(model=model):
            with ThreadPoolExecutor(1) as other:
                other.submit((slow if own else text_only).reembed, model).result()  # noqa: B023

        slow = connect(embedder=once_at("late", overtake, "old", 48))
        with pytest.raises(ModelError, match="reembed"):
            getattr(slow, attempt)("late")
        assert (makers(memory), memory.count()) == ({model.name}, 4)


@on_each_write_path
def test_a_later_run_takes_over(memory, text_only):
    with pytest.raises(ModelError, match="another reembed took over"):
        memory.reembed(once_at("blue kettle", lambda: text_only.reembed(NEW)))

    assert makers(memory) == {"new"}
    assert by_meaning(text_only, "blue kettle") == "a"


@on_one_store
def test_a_model_that_cannot_work_changes_nothing(memory):
    before = stored_rows(memory)
    lopsided = Embedder("lopsided", NEW.documents, WIDE.documents)

    for model, message in ((lambda texts: fail(), "went away"), (lopsided, "48.*64")):
        with pytest.raises(ModelError, match=message):
            memory.reembed(model)
    for model, progress in ((None, None), (3, None), (NEW, "bar")):
        with pytest.raises(InputError):
            memory.reembed(model, progress=progress)

    assert stored_rows(memory) == before
    assert by_meaning(memory, "green tea") == "b"
