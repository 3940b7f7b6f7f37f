"""Labelling texts and frames from Python."""

import csv
import datetime
import json
import random
import subprocess
import urllib.request
from pathlib import Path

import connote
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

ROOT = Path(__file__).parents[2]
TEXTS = ["I love it", None, "The room was filthy.", "I love it"]


def awkward():
    with (ROOT / "fixtures/inputs/awkward-cells.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    pieces = [
        "😡",
        "é",
        "e\u0301",
        "\0",
        "\r\n",
        "\ud83d ",
        "@a ",
        "[#TRIGGERWORD#]",
        "&amp;",
        " awful",
        " thanks",
        ".",
    ]
    pick = random.Random(0)
    mixed = ["".join(pick.choices(pieces, k=pick.randint(1, 12))) for _ in range(60)]
    return [*texts, *mixed, None, "x " * 60_000, "Der Zug kam schon wieder nicht und keiner sagte uns etwas"]


def test_python_http_and_the_command_line_give_the_same_answers(fast, serve):
    texts = awkward()
    ours = fast.explain(texts)
    assert {row["status"] for row in ours} == {"ok", "empty", "too_long", "unsupported_language"}

    body = json.dumps({"texts": texts, "explain": True}).encode()
    request = urllib.request.Request(f"{serve()}/v1/predict", body, {"Content-Type": "application/json"})
    assert json.load(urllib.request.urlopen(request))["predictions"] == ours

    command = [ROOT / "target/release/connote", "predict", "-i-", "--scores", "--explain", "--format=jsonl"]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    output = subprocess.run(command, input=lines.encode(), capture_output=True, check=True).stdout
    frame = fast.predict_frame({"text": texts}, scores=True, explain=True)
    for at, (line, row) in enumerate(zip(output.splitlines(), ours, strict=True)):
        theirs = json.loads(line)
        assert list(theirs) == list(frame) and theirs["pred_status"] == row["status"]
        for head in row.keys() - {"status"}:
            assert theirs[f"pred_{head}_evidence"] == row[head]["evidence"]
            assert all(theirs[f"pred_{head}_{label}"] == score for label, score in row[head]["scores"].items())
            theirs[f"pred_{head}_evidence"] = [word["word"] for word in row[head]["evidence"]]
        assert all(theirs[name] == frame[name][at] for name in list(frame)[1:])


def test_a_string_gives_one_prediction_and_any_iterable_a_list(fast):
    expected = fast.predict(TEXTS)
    assert fast.predict("I love it") == expected[0] and expected[0]["polarity"]["label"] == "positive"
    for texts in [
        iter(TEXTS),
        np.array(TEXTS, dtype=object),
        *(pd.Series(TEXTS, dtype=dtype) for dtype in [object, "category", "string[python]", "string[pyarrow]"]),
        pd.Series(TEXTS, dtype=pd.ArrowDtype(pa.string())),
        pd.Index(TEXTS),
        pd.Series(TEXTS, index=["collect", "as_py", "shape", "dtype"]),
        list(pa.array(TEXTS)),
        *(pl.Series(TEXTS, dtype=dtype) for dtype in [pl.String, pl.Categorical, pl.Object]),
        *(pa.array(TEXTS, kind) for kind in [pa.string(), pa.large_string(), pa.string_view(), pa.binary()]),
        pa.chunked_array([TEXTS[:1], [], TEXTS[1:]], pa.string()).dictionary_encode(),
        pa.array(["sliced off", *TEXTS])[1:],
    ]:
        assert fast.predict(texts) == expected, texts
    assert fast.predict([]) == []


def test_every_kind_of_missing_value_is_empty(fast):
    missing = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, "", "  "]
    assert fast.predict(missing) == [fast.predict(one) for one in missing] == [{"status": "empty"}] * len(missing)
    for column in [pa.nulls(2), pl.Series([None, None]), pl.Series([float("nan"), None]), pd.Series([np.nan, np.nan])]:
        assert fast.predict(column) == [{"status": "empty"}] * 2
    assert fast.predict([42, 42.0, datetime.date(2024, 1, 2)]) == fast.predict(["42", "42", "2024-01-02"])


def test_a_value_reads_the_same_whichever_library_holds_it(fast):
    for value in [5.0, 2**40, True, b"caf\xe9 was awful", datetime.datetime(2024, 1, 2, 3, 4)]:
        expected = fast.predict(value)
        for column in [pd.Series([value]), pl.Series([value]), pa.array([value])]:
            assert [fast.predict(column)[0].text, fast.predict(column[0]).text] == [expected.text] * 2


def test_pandas_keeps_its_index_and_is_not_changed(fast):
    index = pd.MultiIndex.from_tuples([("b", 2), ("b", 2), ("a", 9), ("c", 0)])
    frame = pd.DataFrame({"Comments": TEXTS, 7: range(4)}, index=index)
    labelled = fast.predict_frame(frame, text="Comments", explain=True)
    pd.testing.assert_frame_equal(labelled[["Comments", 7]], frame)
    assert list(frame) == ["Comments", 7]
    assert list(labelled.pred_status) == ["ok", "empty", "ok", "ok"]
    assert labelled.pred_polarity.iloc[2] == "negative" and "filthy" in labelled.pred_polarity_evidence.iloc[2]
    assert labelled.pred_emotion_confidence.dtype == "float64" and labelled.iloc[1, 2:-1].isna().all()
    assert list(fast.predict_frame(frame[:0], "Comments", explain=True)) == list(labelled)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, pa.record_batch])
def test_polars_and_arrow_come_back_as_they_came(fast, make):
    # More rows than one chunk.
    columns = {"id": list(range(2**60, 2**60 + 5000)), "text": TEXTS * 1250}
    frame = make(columns)
    labelled = fast.predict_frame(frame, scores=True, explain=True)
    assert type(labelled) is type(frame)
    assert pa.table(labelled).to_pydict() == fast.predict_frame(columns, scores=True, explain=True)
    assert fast.predict_frame(frame[:0], scores=True, explain=True).schema == labelled.schema


def test_arrow_data_is_not_copied(fast):
    table = pa.table({"text": ["I love it" + " " * 1000] * 3000})
    for frame in [table, table.to_pandas(types_mapper=pd.ArrowDtype)]:
        passed = connote._frames.texts(frame["text"])
        kept = pa.table(fast.predict_frame(frame))
        addresses = {each["text"].chunk(0).buffers()[2].address for each in [table, passed, kept]}
        assert len(addresses) == 1


def test_mistakes_raise_specific_exceptions(fast, tmp_path):
    frame = pd.DataFrame({"Comments": TEXTS})
    (tmp_path / "connote.json").write_text("{")
    for call, kind, words in [
        (lambda: connote.load(tmp_path / "missing"), connote.ModelNotFoundError, "missing"),
        (lambda: connote.load(tmp_path), connote.ModelError, "damaged"),
        (lambda: connote.load(threads=0), ValueError, "threads"),
        (lambda: connote.load("fast", labels=["a", "b"]), ValueError, "labels of its own"),
        (lambda: connote.load(labels=["a"]), connote.DataError, "two or more"),
        (lambda: fast.save(tmp_path), FileExistsError, "overwrite=True"),
        (lambda: fast.predict(frame), TypeError, "predict_frame"),
        (lambda: fast.predict({"a": "b"}), TypeError, "dict"),
        (lambda: fast.predict([["a"]]), TypeError, "list"),
        (lambda: fast.predict(pa.array([["a"]])), TypeError, "not text"),
        (lambda: fast.predict_frame({"text": "a"}), TypeError, "one value"),
        (lambda: fast.predict_frame(frame, frame.Comments), TypeError, "column's name"),
        (lambda: fast.predict_frame(frame), connote.DataError, "The columns are: Comments"),
        (lambda: fast.predict_frame(pl.LazyFrame({"text": ["a"]})), TypeError, "collect"),
        (lambda: fast.predict_frame(pd.concat([frame, frame], axis=1), "Comments"), connote.DataError, "several"),
        (lambda: fast.predict_frame(frame.assign(pred_status=1), "Comments"), connote.DataError, "prefix"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_own_labels_need_no_training():
    model = connote.load(ROOT / "fixtures/checkpoints/masked-lm", labels={"up": ["good"], "down": "bad, cold"})
    assert model.heads == [("label", "single_label", ["up", "down"])]
    assert sum(model.predict("good soup")["label"]["scores"].values()) == pytest.approx(1, abs=1e-5)


def test_a_notebook_shows_evidence_and_keeps_text_as_text(fast):
    page = fast.explain(["😀 <script>x</script> the room was filthy", None])._repr_html_()
    assert "<mark>filthy</mark>" in page and "<script>" not in page and "<td>empty</td>" in page
    assert "<mark>" not in fast.predict("The room was filthy")._repr_html_()
