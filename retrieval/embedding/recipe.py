"""How a model is meant to be run, as its sentence-transformers files declare it."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from planner.checks import check_count, refusal
from retrieval.embedding.model_files import ModelFiles

# Each mode, with its flag in a pooling module's config. Several are concatenated in this order.
_POOLING_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
_USUAL_MODULES = re.compile(r"Transformer Pooling( Dense)*( Normalize)?")

# What only a model's card says, by the last part of its name, so that copies of it match too.
_FROM_CARDS: dict[str, dict[str, Any]] = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": {
        "query_prefix": "query: ",
        "document_prefix": "passage: ",
    },
    r"bge-(small|base|large)-en(-v1\.5)?": {
        "pooling": ("cls",),
        "query_prefix": "Represent this sentence for searching relevant passages: ",
    },
    r"nomic-embed-text-v1(\.5)?": {
        "query_prefix": "search_query: ",
        "document_prefix": "search_document: ",
    },
}


@dataclass(frozen=True)
class Recipe:
    """Stores keep this, so its fields and their defaults are part of the stored format."""

    pooling: tuple[str, ...] = ("mean",)
    max_tokens: int = 512
    query_prefix: str = ""
    document_prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False
    dense: tuple[str, ...] = ()  # the folders of the layers that follow the pooling

    def __post_init__(self) -> None:
        if not self.pooling or not set(self.pooling) <= set(_POOLING_FLAGS):
            raise refusal("the pooling", f"among {', '.join(_POOLING_FLAGS)}", self.pooling)
        check_count("the maximum length", self.max_tokens)
        for prefix in (self.query_prefix, self.document_prefix):
            if not isinstance(prefix, str):
                raise refusal("a prompt", "a string", prefix)
        for folder in self.dense:
            if not re.fullmatch(r"[\w-]+", folder):
                raise refusal("a dense layer's path", "the name of a folder", folder)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
        }
        return cls(**fields)

    def to_dict(self) -> dict[str, Any]:
        """JSON values, without the defaults."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
            if value != getattr(PLAIN, name)
        }


# For the default model, and for every store that names no recipe.
PLAIN = Recipe()


def declared_by(files: ModelFiles) -> Recipe:
    """What the model's files say. Where they are silent, what its card is known to say."""
    name = Path(files.name).name.lower()
    card = next((said for pattern, said in _FROM_CARDS.items() if re.fullmatch(pattern, name)), {})
    return Recipe.from_dict(card | _modules(files) | _input(files) | _prompts(files))


def _modules(files: ModelFiles) -> dict[str, Any]:
    if not (modules := files.json("modules.json")):
        return {}
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if not _USUAL_MODULES.fullmatch(" ".join(kinds)):
        raise ValueError(
            f"its modules are {', '.join(kinds)}, and only a Transformer, Pooling, Dense layers "
            "and Normalize can be run"
        )
    files.require(file := f"{modules[1]['path']}/config.json")
    config = files.json(file)
    modes = config.get("pooling_mode") or [m for m, f in _POOLING_FLAGS.items() if config.get(f)]
    return {
        "pooling": [modes] if isinstance(modes, str) else modes,
        "pools_prefix": config.get("include_prompt", True),
        "dense": [each["path"] for each in modules[2 : 2 + kinds.count("Dense")]],
    }


def _input(files: ModelFiles) -> dict[str, Any]:
    config = files.json("sentence_bert_config.json")
    length = config.get("max_seq_length") or min(
        files.json("tokenizer_config.json").get("model_max_length") or PLAIN.max_tokens,
        files.json("config.json").get("max_position_embeddings") or PLAIN.max_tokens,
        PLAIN.max_tokens,  # a tokenizer with no limit states a huge one
    )
    return {"max_tokens": length, "lower_case": config.get("do_lower_case", False)}


def _prompts(files: ModelFiles) -> dict[str, Any]:
    config = files.json("config_sentence_transformers.json")
    prompts, default = config.get("prompts") or {}, config.get("default_prompt_name")
    names = {
        "query_prefix": ("query", default),
        "document_prefix": ("document", "passage", "corpus", default),
    }
    return {
        field: prompt
        for field, choices in names.items()
        if (prompt := next(filter(None, map(prompts.get, choices)), None))
    }
