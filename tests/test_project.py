"""The package as users get it, and the docs that describe it."""

import ast
import re
import subprocess
import sys
from collections import defaultdict

import pytest
from typer.main import get_command

from planner.request import SearchOptions
from planner.weights import Signal
from retrieval.cli import app
from tests.test_examples import PAGES, ROOT, blocks


def python(code, folder):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_a_callback_loads_no_store_or_model(tmp_path):
    heavy = {"sqlite3", "pymongo", "onnxruntime", "tokenizers", "retrieval"}
    check = f"\nimport sys; print({heavy} & sys.modules.keys())"

    done = python(blocks(ROOT / "docs/callbacks.md", "python") + check, tmp_path)

    assert done.stdout.endswith("set()\n")


def test_importing_the_library_loads_no_model_or_driver(tmp_path):
    heavy = {"pymongo", "onnxruntime", "huggingface_hub", "typer"}
    code = f"import retrieval, sys; print({heavy} & sys.modules.keys())"

    assert python(code, tmp_path).stdout == "set()\n"


def test_loading_the_models_runtime_starts_no_telemetry(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    assert python("import retrieval.embedding.onnx_model", tmp_path).returncode == 0
    assert list(tmp_path.iterdir()) == []  # it would keep its id for the device here


@pytest.mark.parametrize("name", ["planner", "executors"])
def test_a_users_file_that_shadows_a_package_is_named_and_not_run(name, tmp_path):
    (tmp_path / f"{name}.py").write_text("print('ran')")

    done = python("import retrieval", tmp_path)

    assert f"{name}.py shadows the '{name}' package" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/cli.md", list(get_command(app).commands)),
        ("docs/search.md", list(SearchOptions.__annotations__)),
        ("docs/ranking.md", list(Signal)),
    ],
)
def test_the_docs_leave_nothing_out(page, names):
    text = (ROOT / page).read_text()

    assert [name for name in names if not re.search(rf"`{name}[` =]", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def type_names(source):
    """The classes and CamelCase aliases that a module defines, apart from type variables."""
    tree = ast.parse(source)
    yield from (node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    for node in tree.body:
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name("TypeVar" | "ParamSpec"))):
                pass
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                if re.fullmatch(r"_?[A-Z]\w*[a-z]\w*", name):
                    yield name


def test_no_type_name_is_defined_twice():
    files = defaultdict(list)
    for package in ("planner", "executors", "retrieval"):
        for file in sorted((ROOT / package).rglob("*.py")):
            for name in type_names(file.read_text()):
                files[name].append(file.relative_to(ROOT).as_posix())

    repeated = {name: found for name, found in files.items() if len(found) > 1}

    # Each framework's adapter has this public name.
    adapters = [f"retrieval/integrations/{name}.py" for name in ("langchain", "llama_index")]
    assert repeated == {"MemoryRetriever": adapters}
