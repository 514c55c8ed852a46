"""Real models, and folders that declare other ways to run the default one."""

import json

from executors.drivers.steps import run
from retrieval.embedding.local import declaration
from retrieval.embedding.model_files import ModelFiles
from retrieval.embedding.models import DEFAULT_MODEL, Model

E5 = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

QUESTION = "Where did I leave the spare key?"
ANSWERS = [
    "The spare key is under the blue flowerpot, next to the shed.",
    "Der Ersatzschlüssel liegt unter dem Blumentopf.",
]
PROMPTS = {"prompts": {"query": "Find this: ", "document": "A note: "}}


def cosines(embedder):
    model = Model.of(embedder)
    return run(model.embed(ANSWERS)) @ run(model.embed([QUESTION], queries=True))[0]


def model_folder(folder, files=None):
    """The default model's weights and tokenizer, and `files` as JSON."""
    commit, _ = declaration(DEFAULT_MODEL)
    default = ModelFiles(f"{DEFAULT_MODEL}@{commit}")
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(default.require(name))
    return write_files(folder, files or {})


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).unlink(missing_ok=True)  # a link would be written through
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def modules(pooling, *later):
    """The files with which sentence-transformers declares its modules."""
    kinds = enumerate(["Transformer", "Pooling", *later])
    listed = [
        {"path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in kinds
    ]
    return {"modules.json": listed, "1_Pooling/config.json": pooling}
