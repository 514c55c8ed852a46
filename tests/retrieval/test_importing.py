import pytest

from retrieval import InputError, Memory
from retrieval.importing import import_file

LINES = '{"text": "café\u2028open", "id": 7, "actor": ""}\n\n{"text": "ok"}\n{"text": "ok"}\n'


@pytest.fixture
def memory():
    with Memory(":memory:", embedder=None) as memory:
        yield memory


def imported(tmp_path, memory, content):
    path = tmp_path / "log.jsonl"
    path.write_bytes(content)
    return import_file(memory, path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_gives_the_same_records_however_often_and_however_saved(
    tmp_path, memory, encoding, ending
):
    imported(tmp_path, memory, LINES.encode())

    assert imported(tmp_path, memory, LINES.replace("\n", ending).encode(encoding)) == 3
    assert memory.count() == 3
    assert memory.get("7").text == "café\u2028open"


def test_windows_1252(tmp_path, memory):
    imported(tmp_path, memory, '{"text": "café €5", "id": "a"}'.encode("cp1252"))

    assert memory.get("a").text == "café €5"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": ', "not JSON"),
        (b"[1]", "expected an object"),
        (b'{"content": "x"}', "unknown field 'content'"),
        (b'{"text": "x", "time": "01/02/2026"}', "time must be"),
        (b'{"text": "\xc3\xa9\xff"}', "not valid text"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_stored(tmp_path, memory, line, cause):
    with pytest.raises(InputError, match=f"log.jsonl, line 3: {cause}"):
        imported(tmp_path, memory, b'{"text": "fine"}\n\n' + line)

    assert memory.count() == 0
