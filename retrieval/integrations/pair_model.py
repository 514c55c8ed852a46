"""Runs a model that reads a question and a passage together."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from executors.drivers.workers import stop_if_cancelled
from retrieval.embedding import bert_graph
from retrieval.embedding.model_files import ONNX_FILES, ModelFiles
from retrieval.embedding.onnx_model import (
    batches_of_like_length,
    open_session,
    open_tokenizer,
    run_batch,
)

_WINDOW_TOKENS = 512
_QUESTION_TOKENS = 128
_OVERLAP_TOKENS = 64


class PairModel:
    """A passage longer than the model's window gets the best score of its overlapping windows."""

    def __init__(self, name: str) -> None:
        files = ModelFiles(name)
        config = json.loads(files.require("config.json").read_bytes())
        if (outputs := len(config.get("id2label", ()))) != 1:
            raise ValueError(f"it is no cross-encoder: its config names {outputs} outputs, not 1")
        buildable = ["model.safetensors"] if bert_graph.can_build_classifier(config) else []
        weights = files.require(*buildable, *ONNX_FILES)
        self._tokenizer = open_tokenizer(files)
        self._tokenizer.encode_special_tokens = True  # a "[SEP]" in a text is only text
        graph = weights if weights.suffix == ".onnx" else bert_graph.classifier(config, weights)
        self._session = open_session(graph)

    def logits(self, question: str, texts: Sequence[str]) -> NDArray[np.float64]:
        asked = self._encode(question)
        if len(asked) > _QUESTION_TOKENS:
            asked = self._encode(question[: asked.offsets[_QUESTION_TOKENS][0]])
        windows = [
            (owner, window)
            for owner, text in enumerate(texts)
            for window in self._windows(asked, text)
        ]
        best = np.full(len(texts), -np.inf)
        for batch in batches_of_like_length(windows):
            stop_if_cancelled()
            logits, _ = run_batch(self._session, [window for _, window in batch])
            np.maximum.at(best, [owner for owner, _ in batch], logits[:, 0])
        return best

    def _windows(self, asked: Encoding, text: str) -> Iterator[Encoding]:
        room = _WINDOW_TOKENS - len(asked) - self._tokenizer.num_special_tokens_to_add(True)
        passage = self._encode(text)
        passage.truncate(room, _OVERLAP_TOKENS)
        for part in (passage, *passage.overflowing):
            yield self._tokenizer.post_process(asked, part)

    def _encode(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)
