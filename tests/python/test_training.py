"""Training and scoring from Python, and the scikit-learn classifier."""

import json
import pickle
import subprocess
from pathlib import Path

import connote
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from connote.sklearn import Classifier
from sklearn.model_selection import cross_val_score

ROOT = Path(__file__).parents[2]
ROWS = ROOT / "fixtures/saved/rows.csv"


def command(*arguments):
    return subprocess.run([ROOT / "target/release/connote", *arguments], capture_output=True, check=True).stdout


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda path: pa.table(pl.read_csv(path))])
def test_the_model_and_its_scores_are_the_command_lines(recipe, tmp_path, read):
    heads = ["--label=mood", "--multi-label=topics=tags", "--numeric=size"]
    command("train", "-i", ROWS, *heads, "--recipe", recipe, "-o", tmp_path / "theirs")
    frame, options = read(ROWS), {"recipe": recipe, "output": tmp_path / "ours", "progress": False}
    model = connote.train(frame, label="mood", multi_label={"topics": "tags"}, numeric=["size"], **options)
    assert model.hash == connote.load(tmp_path / "ours").hash == connote.load(tmp_path / "theirs").hash
    assert model.predict("good soup") == connote.load(tmp_path / "theirs").predict("good soup")
    theirs = json.loads(command("eval", "-i", ROWS, *heads, "-m", tmp_path / "theirs", "--json"))
    assert connote.evaluate(model, frame, label={"mood": "mood", "topics": "tags", "size": "size"}) == theirs


def test_a_model_keeps_its_device_and_an_absent_one_is_refused(recipe, rows, trained):
    model = connote.train(rows, label="mood", recipe=recipe, device="cpu-f16", progress=False)
    assert model.hash != trained.hash
    assert pickle.loads(pickle.dumps(model)).predict("good 2") == model.predict("good 2")
    assert model.predict("good 2")["mood"]["label"] == "good"
    with pytest.raises(connote.DeviceError, match="cannot use cuda:99"):
        connote.load(device="cuda:99")


def test_labels_may_be_lists_numbers_or_missing(recipe, rows):
    tags = [["a, b"] if mood == "good" else [] for mood in rows["mood"]]
    frame = pd.DataFrame({**rows, "tags": tags, "stars": [5, 1] * 29 + [None, 3]})
    with pytest.warns(connote.DataWarning, match="too few rows"):
        model = connote.train(frame, label="stars", multi_label="tags", recipe=recipe, progress=False)
    assert [head.labels for head in model.heads] == [["1", "3", "5"], ["a, b"]]
    assert [head["rows"] for head in connote.evaluate(model, frame)["heads"]] == [59, 60]


def test_mistakes_are_refused_before_training(recipe, rows, trained, tmp_path):
    trained.save(tmp_path)
    for options, kind, words in [
        ({}, connote.DataError, "label="),
        ({"label": "nope"}, connote.DataError, "no column 'nope'"),
        ({"numeric": "mood"}, connote.DataError, "row 0, mood"),
        ({"label": {"status": "mood"}}, connote.DataError, "pred_status"),
        ({"label": "mood", "numeric": "mood"}, connote.DataError, "two heads"),
        ({"label": "mood", "recipe": "nope"}, connote.RecipeError, "built-in recipes"),
        ({"label": "mood", "threads": 0}, ValueError, "threads"),
        ({"label": "mood", "output": tmp_path}, FileExistsError, "already exists"),
    ]:
        with pytest.raises(kind, match=words):
            connote.train(rows, **{"recipe": recipe, **options})
    with pytest.raises(connote.DataError, match="60 texts, and 1 labels"):
        connote.train({**rows, "mood": ["good"]}, label="mood", recipe=recipe)
    assert connote.evaluate(trained, rows, label={"MOOD": "mood"}) == connote.evaluate(trained, rows)
    with pytest.raises(connote.DataError, match="Its heads are: mood"):
        connote.evaluate(trained, rows, label={"feeling": "mood"})


def test_the_classifier_passes_through_cross_val_score(recipe, rows):
    serial, parallel = (
        list(cross_val_score(Classifier(recipe), rows["text"], rows["mood"], cv=2, n_jobs=jobs)) for jobs in [None, 2]
    )
    assert serial == parallel and min(serial) > 0.75


@pytest.mark.parametrize("classes", [[10, 9], ["b", "NA"], [True, False]])
def test_the_classifier_gives_back_the_classes_that_it_was_given(recipe, rows, classes):
    fitted = Classifier(recipe).fit(pd.DataFrame({"words": rows["text"]}), classes * 30)
    fitted = pickle.loads(pickle.dumps(fitted))
    assert list(fitted.predict(np.array(["good 2", "bad 3"]))) == classes
    good, blank = fitted.predict_proba(["good 2", None])
    assert fitted.classes_[good.argmax()] == classes[0] and list(blank) == [0.5, 0.5]
