"""connote as a scikit-learn classifier of texts."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _frames
from ._labelled import train
from ._model import Path
from ._native import label_key
from .errors import DataError


class Classifier(ClassifierMixin, BaseEstimator):
    """`X` is texts, or a table of one column. The classes' names matter: cloze heads start from them as words.

    A text that is blank or refused has the classes' shares in the training rows as its probabilities.
    """

    # For one that was pickled with no such setting.
    device = "cpu"

    def __init__(
        self,
        recipe: Path = "balanced",
        *,
        base: Path | None = None,
        start_from: Path | None = None,
        seed: int = 0,
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.recipe, self.base, self.start_from, self.seed = recipe, base, start_from, seed
        self.threads, self.device = threads, device

    def fit(self, X: Any, y: Any) -> Classifier:
        y = column_or_1d(y, warn=True)
        if any(not _frames.as_text(label).strip() for label in y):
            raise DataError("some rows have no class. Leave them out")
        check_classification_targets(y)
        self.classes_, rows, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.class_prior_ = counts / counts.sum()
        names = self._names()
        if len(set(map(label_key, names))) < len(names):
            raise DataError(f"some classes differ only in letter case or spacing: {', '.join(map(repr, names))}")
        # As lists, so that a class named "NA" is not taken for a blank.
        columns = {"text": _texts(X), "label": [[names[row]] for row in rows]}
        self.model_ = train(columns, label="label", progress=False, **self.get_params())
        return self

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        labels = {label_key(label): label for label in self.model_.heads[0].labels}
        order = [labels.get(label_key(name)) for name in self._names()]
        rows = [
            [row["label"]["scores"].get(label, 0.0) for label in order] if "label" in row else self.class_prior_
            for row in self.model_.predict(_texts(X))
        ]
        scores = np.array(rows).reshape(-1, len(order))
        return scores / scores.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _names(self) -> list[str]:
        return [_frames.as_text(name) for name in self.classes_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags


def _texts(X: Any) -> Any:
    if isinstance(X, str):
        raise TypeError("expected many texts, not one string")
    if len(getattr(X, "shape", ())) != 2:
        return X
    if X.shape[1] != 1:
        raise DataError(f"expected one column of texts, not {X.shape[1]}")
    return _frames.column(X, _frames.names(X)[0]) if _frames.is_frame(X) else X[:, 0]
