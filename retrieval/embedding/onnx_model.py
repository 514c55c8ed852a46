"""Runs text models in ONNX form, from the Hugging Face hub or a local folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from executors.errors import ModelError
from executors.vectors import unit_rows

_WINDOW_TOKENS = 512
_BATCH_TOKENS = 1024  # larger batches fall out of the CPU's cache and run slower
ONNX_FILES = ("onnx/model.onnx", "model.onnx")


class OnnxModel:
    """Mean-pooled token states. A text longer than the model's window is pooled over several."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW_TOKENS)
        self._session = open_session(weights)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        windows = [
            (owner, window)
            for owner, encoding in enumerate(map(self._tokenizer.encode, texts))
            for window in (encoding, *encoding.overflowing)
        ]
        sums: dict[int, NDArray[np.float32]] = {}
        for batch in batches_of_like_length(windows):
            states = self._summed_states([window for _, window in batch])
            for (owner, _), state in zip(batch, states, strict=True):
                sums[owner] = sums[owner] + state if owner in sums else state
        vectors = np.stack([sums[owner] for owner in range(len(texts))])
        return unit_rows(vectors)

    def _summed_states(self, batch: list[Encoding]) -> NDArray[np.float32]:
        states, mask = run_batch(self._session, batch)
        return np.asarray(np.einsum("btd,bt->bd", states, mask.astype(np.float32)), np.float32)


def load(name: str) -> OnnxModel:
    """Load the model in the folder `name`, or else the hub's model of that name."""
    try:
        return OnnxModel(find_file(name, *ONNX_FILES), find_file(name, "tokenizer.json"))
    except Exception as error:  # the hub client, tokenizers and onnxruntime share no base class
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"cannot load the embedding model {name!r}: {cause} "
            "-- to work offline, give a folder that holds tokenizer.json and onnx/model.onnx "
            "(embedder=FOLDER, --embedder FOLDER), or search text only "
            "(embedder=None, --embedder none)"
        ) from error


def find_file(model: str, *choices: str) -> Path:
    """The first of `choices` that exists in `model`, which is a folder or a name on the hub."""
    if Path(model).is_dir():
        for choice in choices:
            if Path(model, choice).is_file():
                return Path(model, choice)
        raise FileNotFoundError(f"the folder has no {' or '.join(choices)}")
    if Path(model).is_absolute() or model.startswith("."):  # no hub name looks like this
        raise FileNotFoundError("there is no such folder")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    # The cache goes first, so a model that is already here costs no network call.
    for choice in choices:
        if isinstance(cached := try_to_load_from_cache(model, choice), str):
            return Path(cached)
    for choice in choices[:-1]:
        with suppress(EntryNotFoundError):
            return Path(hf_hub_download(model, choice))
    return Path(hf_hub_download(model, choices[-1]))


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
    wanted = {entry.name: inputs[entry.name] for entry in session.get_inputs()}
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
