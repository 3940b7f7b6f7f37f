"""Takes columns out of pandas, Polars and Arrow, and puts new ones in. None of them is imported until one is given."""

from __future__ import annotations

import importlib
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .errors import DataError

if TYPE_CHECKING:
    from ._native import Columns, _Texts


def library(value: object) -> str:
    """The one that `value`'s class, or a class that it extends, comes from."""
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "pyarrow")), "")


def is_frame(value: object) -> bool:
    return bool(library(value)) and len(getattr(value, "shape", ())) == 2


def is_one(value: object) -> bool:
    """Whether it is a cell, and not a column."""
    if isinstance(value, str | bytes | bytearray) or hasattr(type(value), "as_py"):
        return True
    return not any(hasattr(type(value), method) for method in ["__iter__", "__len__", "collect"])


def as_text(value: object) -> str:
    """A cell as a CSV file would hold it. Every kind of missing value is blank."""
    if isinstance(value, str):
        return value
    if hasattr(value, "as_py"):
        return as_text(value.as_py())
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if not is_one(value):
        raise TypeError(f"a text must be a string, not a {type(value).__name__}")
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def texts(column: Any) -> _Texts:
    """A column that Arrow holds is passed as it is."""
    if isinstance(column, list | tuple):
        return map(as_text, column)
    if is_frame(column) or isinstance(column, Mapping) or hasattr(type(column), "collect"):
        raise TypeError(f"expected texts, not a {type(column).__name__}. Pass one column, or use predict_frame")
    source: _Texts
    kind = library(column)
    # Numbers and dates go by way of Python, so that they read the same whichever library holds them.
    held = str(getattr(column, "type" if kind == "pyarrow" else "dtype", "")).lower() if kind else ""
    if not any(name in held for name in ["str", "binary", "categorical", "enum"]):
        source = map(as_text, values(column))
    elif kind == "polars":
        source = column.to_frame()
    elif kind == "pyarrow" or getattr(column.dtype, "storage", "") == "pyarrow":
        source = importlib.import_module("pyarrow").table({"text": getattr(column, "array", column)})
    else:
        source = map(as_text, column)
    return source


def values(column: Any) -> Iterable[Any]:
    return column.to_pylist() if library(column) == "pyarrow" else column  # type: ignore[no-any-return]


def names(frame: Any) -> list[Any]:
    if isinstance(frame, Mapping):
        return list(frame)
    if not is_frame(frame):
        advice = ". Call collect() first" if library(frame) == "polars" and hasattr(frame, "collect") else ""
        raise TypeError(f"expected a pandas, Polars or Arrow table, not a {type(frame).__name__}{advice}")
    return list(frame.schema.names if library(frame) == "pyarrow" else frame.columns)


def column(frame: Any, name: object) -> Any:
    if not isinstance(name, Hashable):
        raise TypeError(f"expected a column's name, not a {type(name).__name__}")
    # pandas lets ("text", "") be called "text".
    known = [it[0] if isinstance(it, tuple) and it != name and not any(it[1:]) else it for it in names(frame)]
    if name not in known:
        raise DataError(f"there is no column {name!r}. The columns are: {', '.join(map(str, known))}")
    if known.count(name) > 1:
        raise DataError(f"several columns are named {name!r}. Rename all but one")
    if is_one(frame[name]):
        raise TypeError(f"the column {name!r} is one value. Put it in a list")
    return frame[name]


def joined(frame: Any, new: Columns) -> Any:
    """A frame of the same kind, which shares the old one's columns."""
    kind = library(frame)
    if not kind:
        return {**frame, **{name: cells for name, _, cells in new.lists()}}
    module = importlib.import_module(kind)
    if kind == "polars":
        return frame.hstack(module.DataFrame(new))
    if kind == "pandas":
        frame = frame.copy(deep=False)
        for name, dtype, cells in new.lists():
            frame[name] = module.Series(cells, dtype=dtype).array
        return frame
    added = module.table(new)
    for field, cells in zip(added.schema, added.columns, strict=True):
        frame = frame.append_column(field, cells.combine_chunks() if isinstance(frame, module.RecordBatch) else cells)
    return frame
