"""Runs text models through onnxruntime."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

# Importing onnxruntime would otherwise store an id for this device, and start its uploader.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from executors.forking import fork_safe_lock
from executors.vectors import Vectors, unit_rows
from retrieval.embedding import bert_graph
from retrieval.embedding.model_files import ONNX_FILES, ModelFiles
from retrieval.embedding.pooling import dense_layer, pooled
from retrieval.embedding.recipe import Recipe
from retrieval.embedding.vocabulary import Vocabulary

_BATCH_TOKENS = 1024  # larger batches fall out of the CPU's cache and run slower


class OnnxModel:
    """An embedding model. A text longer than its window is pooled over several."""

    def __init__(self, files: ModelFiles) -> None:
        self._session = open_session(_graph(files))
        self._tokenizer = open_tokenizer(files)
        self._dense_layer = cache(partial(dense_layer, files))
        self.vocabulary = Vocabulary(self._tokenizer)

    def embed(self, texts: Sequence[str], recipe: Recipe, prefix: str) -> Vectors:
        if recipe.lower_case:
            texts, prefix = [text.lower() for text in texts], prefix.lower()
        # Tokenizers join a space to the word after it, so the prefix's last goes with the text.
        words = prefix.rstrip()
        head, space = self._encode(words), prefix[len(words) :]
        windows = [
            (owner, window)
            for owner, text in enumerate(texts)
            for window in self._windows(head, space + text, recipe.max_tokens)
        ]
        unpooled = 0
        if prefix and not recipe.pools_prefix:
            unpooled = self._tokenizer.post_process(head).special_tokens_mask.index(0) + len(head)
        sums: dict[int, Vectors] = {}
        counts = np.zeros((len(texts), 1), np.float32)
        for batch in batches_of_like_length(windows):
            states, mask = run_batch(self._session, [window for _, window in batch])
            if states.ndim != 3:
                raise ValueError("the graph's first output must be the states of the tokens")
            mask[:, :unpooled] = 0
            vectors = pooled(recipe.pooling, states, mask.astype(np.float32))
            for (owner, window), vector in zip(batch, vectors, strict=True):
                sums[owner] = sums[owner] + vector if owner in sums else vector
                counts[owner] += len(window) - unpooled
        vectors = np.stack([sums[owner] for owner in range(len(texts))])
        if recipe.dense:
            vectors /= counts
            for folder in recipe.dense:
                vectors = self._dense_layer(folder)(vectors)
        return unit_rows(vectors)

    def _windows(self, head: Encoding, text: str, size: int) -> Iterator[Encoding]:
        """Each begins with `head`, and has at most `size` tokens."""
        room = size - len(head) - self._tokenizer.num_special_tokens_to_add(False)
        if room < 1:
            raise ValueError(f"a maximum length of {size} tokens leaves no room for text")
        body = self._encode(text)
        body.truncate(room)
        for part in (body, *body.overflowing):
            yield self._tokenizer.post_process(Encoding.merge([head, part]) if len(head) else part)

    def _encode(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)


def _graph(files: ModelFiles) -> Path | bytes:
    """The model's own ONNX file, or else one built from its weights."""
    if found := files.find(*ONNX_FILES):
        return found
    if not bert_graph.can_build(config := files.json("config.json")):
        return files.require(*ONNX_FILES)
    bert_graph.check_installed("safetensors")  # before a download that would be of no use
    return bert_graph.encoder(config, files.require(*ONNX_FILES, "model.safetensors"))


def open_tokenizer(files: ModelFiles) -> Tokenizer:
    """One that leaves padding and truncation to its caller."""
    tokenizer = Tokenizer.from_file(str(files.require("tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = _usable_cores()
    # Threads left spinning after a call would take the cores from the search that follows.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    source = str(graph) if isinstance(graph, Path) else graph
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run_batch(
    session: onnxruntime.InferenceSession, batch: Sequence[Encoding]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The model's first output, and the mask that tells tokens from padding."""
    ids, mask, types = np.zeros((3, len(batch), max(map(len, batch))), np.int64)
    for row, window in enumerate(batch):
        ids[row, : len(window)] = window.ids
        types[row, : len(window)] = window.type_ids
        mask[row, : len(window)] = 1
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
    inputs["position_ids"] = mask.cumsum(axis=1) - 1
    wanted = {entry.name: inputs[entry.name] for entry in session.get_inputs()}
    with fork_safe_lock():  # a fork waits for this call, in which onnxruntime takes its own locks
        return session.run(None, wanted)[0], mask


def batches_of_like_length(
    windows: list[tuple[int, Encoding]],
) -> Iterator[list[tuple[int, Encoding]]]:
    batch: list[tuple[int, Encoding]] = []
    for window in sorted(windows, key=lambda window: len(window[1])):
        if batch and (len(batch) + 1) * len(window[1]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(window)
    yield batch


def _usable_cores() -> int:
    # onnxruntime's own default counts the host's cores and overloads a container.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)
