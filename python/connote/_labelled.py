"""Training on labelled rows, and scoring against them."""

from __future__ import annotations

import json
import operator
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _frames, _native
from ._model import Model, Path, Running, load, path
from .errors import DataError, DataWarning

if TYPE_CHECKING:
    from ._native import _Column, _Settings

# A column, several, or each head's column by the head's name.
Heads = str | int | Iterable[Any] | Mapping[str, Any] | None


def train(
    frame: Any,
    text: Any = "text",
    label: Heads = None,
    *,
    multi_label: Heads = None,
    numeric: Heads = None,
    recipe: Path = "balanced",
    base: Path | None = None,
    start_from: Path | None = None,
    output: Path | None = None,
    overwrite: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Model:
    """Learns labels from a pandas, Polars or Arrow table, or a dict of columns, as `connote train` does from a file."""
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"the seed must be a whole number from 0, not {seed}")
    settings: _Settings = {
        "recipe": path(recipe),
        "base": None if base is None else path(base),
        "start_from": None if start_from is None else path(start_from),
        "seed": seed,
        "output": None if output is None else path(output),
        "overwrite": overwrite,
        "progress": progress,
    }
    columns = _columns(frame, single_label=label, multi_label=multi_label, numeric=numeric)
    texts = _frames.texts(_frames.column(frame, text))
    running = Running(False, threads, device)
    trained = _native.train(
        texts, columns, settings, running, lambda note: warnings.warn(note, DataWarning, stacklevel=3)
    )
    return Model(trained, running)


def evaluate(model: Model | Path, frame: Any, text: Any = "text", label: Heads = None) -> dict[str, Any]:
    """The scores that `connote eval --json` gives. By default, of each head that `frame` has a column for."""
    model = model if isinstance(model, Model) else load(model)
    heads = [head.name for head in model.heads if head.name in _frames.names(frame)] if label is None else label
    texts = _frames.texts(_frames.column(frame, text))
    scores: dict[str, Any] = json.loads(_native.evaluate(model._native, texts, _columns(frame, any=heads)))
    return scores


def _columns(frame: Any, **by_kind: Heads) -> list[_Column]:
    columns: list[_Column] = []
    for kind, heads in by_kind.items():
        if type(heads).__name__ == "Series":
            raise TypeError("expected the names of the columns of labels, not a Series")
        names = [] if heads is None else [heads] if isinstance(heads, str | int) else heads
        for head, column in (names if isinstance(names, Mapping) else {name: name for name in names}).items():
            columns.append((str(head), kind, list(map(_cell, _frames.values(_frames.column(frame, column))))))
    named = [head for head, _, _ in columns]
    if len(set(named)) < len(named):
        raise DataError(f"two heads have one name, among: {', '.join(named)}")
    if not columns:
        raise DataError("no column of labels is named. Pass one with label=")
    return columns


def _cell(value: Any) -> str | list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping):
        return [label for label in map(_frames.as_text, value) if label.strip()]
    return _frames.as_text(value)
