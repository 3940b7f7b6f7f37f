"""Finds the feeling a text implies but never states.

>>> import connote
>>> connote.load("fast").predict("There was a hair in the salad.")["emotion"]["label"]
'disgust'

`connote.sklearn` and `connote.spark` need those libraries, and are imported when they are first used.
"""

import importlib
from types import ModuleType

from ._labelled import evaluate, train
from ._model import Head, Model, load
from ._native import VERSION
from ._results import Prediction, Predictions
from .errors import (
    DataError,
    DataWarning,
    DeviceError,
    DownloadError,
    Error,
    ModelError,
    ModelNotFoundError,
    RecipeError,
)

__version__ = VERSION
__all__ = [
    "DataError",
    "DataWarning",
    "DeviceError",
    "DownloadError",
    "Error",
    "Head",
    "Model",
    "ModelError",
    "ModelNotFoundError",
    "Prediction",
    "Predictions",
    "RecipeError",
    "evaluate",
    "load",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("sklearn", "spark"):
        return importlib.import_module(f"connote.{name}")
    raise AttributeError(f"module 'connote' has no attribute {name!r}")
