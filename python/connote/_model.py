"""Loading a model, and labelling texts and frames with it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar, overload

from . import _frames, _native
from ._results import Prediction, Predictions

Frame = TypeVar("Frame")
Path = str | os.PathLike[str]
# A built-in model's name, or any other's files.
Stored = str | list[tuple[str, bytes]]


class Head(NamedTuple):
    name: str
    kind: str
    """`single_label`, `multi_label` or `numeric`."""
    labels: list[str]


class Running(NamedTuple):
    """How a model is run."""

    any_language: bool
    threads: int | None
    device: str

    @property
    def thread_count(self) -> int:
        """0 stands for one for each core."""
        given = os.environ.get("CONNOTE_THREADS") or None if self.threads is None else self.threads
        if given is not None and not (str(given).isdecimal() and 0 < int(given) < 2**16):
            raise ValueError(f"the number of threads must be a whole number from 1, not {given!r}")
        return int(given or 0)


class Model:
    """Made by `load` or `train`. It never changes, so threads and forked processes can share it."""

    def __init__(self, native: _native.Model, running: Running, name: str | None = None) -> None:
        self._native, self._running, self._name = native, running, name

    @property
    def heads(self) -> list[Head]:
        return [Head(*head) for head in self._native.heads()]

    @property
    def hash(self) -> str:
        """A SHA-256 that changes with the weights, the tokenizer or the heads."""
        return self._native.hash()

    @overload
    def predict(self, texts: str | float | None) -> Prediction: ...
    @overload
    def predict(self, texts: Iterable[Any]) -> Predictions: ...
    def predict(self, texts: Any) -> Prediction | Predictions:
        """One prediction for a text, or a list for any iterable or column. `None` and NaN are `empty`."""
        return self._predict(texts, explain=False)

    @overload
    def explain(self, texts: str | float | None) -> Prediction: ...
    @overload
    def explain(self, texts: Iterable[Any]) -> Predictions: ...
    def explain(self, texts: Any) -> Prediction | Predictions:
        """As `predict`, and each answer has the words that decided it, with their offsets in the text."""
        return self._predict(texts, explain=True)

    def _predict(self, texts: Any, explain: bool) -> Prediction | Predictions:
        found = Predictions()

        def take(texts: list[str], predictions: str) -> None:
            for text, fields in zip(texts, json.loads(predictions), strict=True):
                found.append(Prediction(fields))
                found[-1].text = text

        is_one = _frames.is_one(texts)
        self._native.predict(_frames.texts([texts] if is_one else texts), explain, take)
        return found[0] if is_one else found

    def predict_frame(
        self, frame: Frame, text: Any = "text", *, scores: bool = False, explain: bool = False, prefix: str = "pred_"
    ) -> Frame:
        """A pandas, Polars or Arrow table like `frame`, with the columns that `connote predict` adds."""
        texts = _frames.texts(_frames.column(frame, text))
        existing = [name[0] if isinstance(name, tuple) else name for name in _frames.names(frame)]
        joined: Frame = _frames.joined(
            frame, self._native.columns(texts, list(map(str, existing)), prefix, scores, explain)
        )
        return joined

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        """Writes a folder that `load` and `connote --model` take."""
        self._native.save(path(folder), overwrite)

    def _stored(self) -> Stored:
        return self._name or self._native.serialize()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._stored(), *self._running)

    def __repr__(self) -> str:
        return f"<connote.Model {self._name or self.hash[:12]}: {', '.join(head.name for head in self.heads)}>"


def restore(stored: Stored, any_language: bool, threads: int | None, device: str = "cpu") -> Model:
    """Pickles name this function, so it keeps its place and its arguments."""
    if isinstance(stored, str):
        return load(stored, any_language=any_language, threads=threads, device=device)
    running = Running(any_language, threads, device)
    return Model(_native.Model.deserialize(stored, running), running)


def path(given: Path) -> str:
    """No shell has read it, so `~` is expanded here."""
    return os.path.expanduser(given)  # noqa: PTH111 (pathlib is slow to import)


def load(
    name_or_path: Path | None = None,
    *,
    labels: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    template: str | None = None,
    any_language: bool = False,
    threads: int | None = None,
    device: str = "cpu",
) -> Model:
    """Loads `"fast"` (the default), `"best"`, a model folder, or a classifier from the model hub.

    With `labels`, your own categories or words for each, a masked language model chooses among them with no training.
    """
    name, running = None if name_or_path is None else path(name_or_path), Running(any_language, threads, device)
    # A path is a folder, whatever its name.
    if name in ("fast", "best") and not isinstance(name_or_path, str):
        name = f"./{name}"
    is_built_in = name in (None, "fast") or (name == "best" and not os.access(name, os.F_OK))
    if labels is None:
        if template is not None:
            raise ValueError("a template is for your own labels. Pass them with labels=")
        name = "fast" if name is None else name
        return Model(_native.Model.open(name, running), running, name if is_built_in else None)
    if name and is_built_in:
        raise ValueError(f"{name} has labels of its own. For yours, name no model")
    words = labels if isinstance(labels, Mapping) else dict.fromkeys(_listed(labels), ())
    entries = [(label, _listed(some)) for label, some in words.items()]
    return Model(_native.Model.for_labels(entries, name, template, running), running)


def _listed(words: Iterable[str]) -> list[str]:
    return [word.strip() for word in words.split(",")] if isinstance(words, str) else list(words)
