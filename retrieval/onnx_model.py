"""Runs a sentence-embedding model in ONNX form, from the Hugging Face hub or a local folder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from executors.errors import ModelError
from executors.found import unit_rows

_WINDOW_TOKENS = 512
_BATCH_TOKENS = 1024  # larger batches fall out of the CPU's cache and run slower
_WEIGHT_FILES = ("onnx/model.onnx", "model.onnx")


class OnnxModel:
    """Mean-pooled token states. A text longer than the window is read window by window."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _usable_cores()
        # Threads left spinning after a call would take the cores from the search that follows.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._input_names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        windows = [
            (owner, window.ids)
            for owner, encoding in enumerate(map(self._tokenizer.encode, texts))
            for window in (encoding, *encoding.overflowing)
        ]
        sums: dict[int, NDArray[np.float32]] = {}
        for batch in _batches_of_like_length(windows):
            states = self._summed_states([ids for _, ids in batch])
            for (owner, _), state in zip(batch, states, strict=True):
                sums[owner] = sums[owner] + state if owner in sums else state
        vectors = np.stack([sums[owner] for owner in range(len(texts))])
        return unit_rows(vectors)

    def _summed_states(self, batch: list[list[int]]) -> NDArray[np.float32]:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: inputs[name] for name in self._input_names})[0]
        return np.asarray(np.einsum("btd,bt->bd", states, mask.astype(np.float32)), np.float32)


def load(name: str) -> OnnxModel:
    """Load the model in the folder `name`, or else the hub's model of that name."""
    try:
        return OnnxModel(*(_folder_files(Path(name)) if Path(name).is_dir() else _hub_files(name)))
    except Exception as error:  # the hub client, tokenizers and onnxruntime share no base class
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"cannot load the embedding model {name!r}: {cause} "
            "-- to work offline, give a folder that holds tokenizer.json and onnx/model.onnx "
            "(embedder=FOLDER, --embedder FOLDER), or search text only "
            "(embedder=None, --embedder none)"
        ) from error


def _folder_files(folder: Path) -> tuple[Path, Path]:
    for name in _WEIGHT_FILES:
        if (folder / name).is_file():
            return folder / name, folder / "tokenizer.json"
    raise FileNotFoundError(f"the folder has no {' or '.join(_WEIGHT_FILES)}")


def _hub_files(name: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(file: str) -> Path:
        # The cache goes first, so a model that is already here costs no network call.
        cached = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))

    return fetch(_WEIGHT_FILES[0]), fetch("tokenizer.json")


def _batches_of_like_length(
    windows: list[tuple[int, list[int]]],
) -> Iterator[list[tuple[int, list[int]]]]:
    batch: list[tuple[int, list[int]]] = []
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
