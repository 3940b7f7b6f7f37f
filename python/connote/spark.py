"""Labels a Spark DataFrame. connote must be installed on the executors."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import ArrayType, MapType, StructType

from . import _frames
from ._model import Model, Path, Running, Stored, load, restore
from .errors import DataError

# A Python worker outlives its task, and keeps the latest model for the next.
_loaded: dict[tuple[str, Running], Model] = {}
_loading = threading.Lock()


def predict(
    df: DataFrame,
    text: str = "text",
    model: Model | Path = "fast",
    *,
    scores: bool = False,
    explain: bool = False,
    prefix: str = "pred_",
) -> DataFrame:
    """`df` with the columns that `connote predict` adds. A model is read on the driver, and sent to the executors."""
    ready = model if isinstance(model, Model) else load(model)
    _frames.column(dict.fromkeys(df.columns, ()), text)
    if isinstance(df.schema[text].dataType, ArrayType | MapType | StructType):
        raise TypeError(f"the column {text!r} is {df.schema[text].dataType.simpleString()}, not text")
    # Mistakes are found here, and not in a task.
    added = pa.table(ready._native.columns([], df.columns, prefix, scores, explain)).schema
    if clashes := set(map(str.lower, df.columns)) & set(map(str.lower, added.names)):
        raise DataError(f"Spark ignores letter case, and there is already a column {clashes.pop()!r}. Pass a prefix")
    # mapInArrow takes a dot in a name for a nested field.
    numbered, place = df.toDF(*map(str, range(len(df.columns)))), str(df.columns.index(text))
    schema = StructType([*numbered.schema, *from_arrow_schema(added)])
    stored = ready._stored()
    identity = (ready.hash, ready._running)

    def label(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield _workers_model(stored, *identity).predict_frame(
                batch, place, scores=scores, explain=explain, prefix=prefix
            )

    return numbered.mapInArrow(label, schema).toDF(*df.columns, *added.names)


def _workers_model(stored: Stored, expected: str, running: Running) -> Model:
    task = TaskContext.get()
    key = (expected, running._replace(threads=max(1, int(task.cpus())) if task else 1))
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            model = restore(stored, *key[1])
            if isinstance(stored, str) and model.hash != expected:
                raise RuntimeError(f"an executor's {stored} is not the driver's. Install one version of connote on all")
            _loaded[key] = model
        return _loaded[key]
