"""Real Spark, with two executor processes of one core each."""

import os
import signal
import sys
from collections import Counter
from pathlib import Path

import connote
import pyspark
import pytest
from pyspark.sql import SparkSession

TEXTS = ["I love it", None, "The room was filthy.", "मेरा फ़ोन खो गया"]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    home = {"SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ.update(home, PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
    with builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", "50").getOrCreate() as session:
        yield session


def numbered(spark, count, partitions):
    return spark.range(count, numPartitions=partitions).selectExpr("id", "concat('good ', id) as text")


def test_rows_keep_their_fields_and_get_pythons_answers(spark, fast):
    rows = [(2**60 + n, {"k": [n]}, text) for n, text in enumerate(TEXTS)]
    df = spark.createDataFrame(rows, "id long, extra map<string, array<int>>, `a.b` string")
    found = connote.spark.predict(df, text="a.b", scores=True, explain=True).orderBy("id").collect()
    columns = dict(zip(df.columns, map(list, zip(*rows, strict=True)), strict=True))
    expected = fast.predict_frame(columns, "a.b", scores=True, explain=True)
    assert {name: [row[name] for row in found] for name in found[0].asDict()} == expected


def test_mistakes_are_found_on_the_driver(spark):
    df = numbered(spark, 1, 1)
    with pytest.raises(connote.DataError, match="The columns are: id, text"):
        connote.spark.predict(df, text="nope")
    with pytest.raises(connote.DataError, match="pred_status"):
        connote.spark.predict(df.selectExpr("text", "id as PRED_Status"))


def test_a_users_model_reaches_each_worker_and_loads_once_with_the_tasks_cores(spark, trained, tmp_path):
    trained.save(tmp_path / "model")
    labelled = connote.spark.predict(numbered(spark, 600, 6), model=tmp_path / "model")
    (tmp_path / "model/weights.safetensors").unlink()
    assert Counter(row.pred_mood for row in labelled.collect()) == Counter(
        row["mood"]["label"] for row in trained.predict(f"good {n}" for n in range(600))
    )

    def loaded(batches):
        import pyarrow as pa

        list(batches)
        for (_, running), model in connote.spark._loaded.items():
            yield pa.record_batch({"worker": [os.getpid()], "model": [id(model)], "threads": [running.threads]})

    seen = []
    for _ in range(2):
        labelled.collect()
        seen += numbered(spark, 6, 6).mapInArrow(loaded, "worker long, model long, threads long").collect()
    assert seen and len(set(seen)) == len({row.worker for row in seen}) and {row.threads for row in seen} == {1}


def test_every_row_comes_out_once_when_an_executor_is_killed_midway(spark, tmp_path):
    def kill_one_executor(batches):
        for number, batch in enumerate(batches):
            if number == 2 and pyspark.TaskContext.get().partitionId() == 2 and not (tmp_path / "killed").exists():
                executor = os.getpid()
                while b"ExecutorBackend" not in Path(f"/proc/{executor}/cmdline").read_bytes():
                    executor = int(Path(f"/proc/{executor}/stat").read_text().rpartition(")")[2].split()[1])
                (tmp_path / "killed").touch()
                os.kill(executor, signal.SIGKILL)
            yield batch

    labelled = connote.spark.predict(numbered(spark, 2000, 5))
    labelled.mapInArrow(kill_one_executor, labelled.schema).write.parquet(str(tmp_path / "out"))
    rows = spark.read.parquet(str(tmp_path / "out")).collect()
    assert (tmp_path / "killed").exists()
    assert sorted(row.id for row in rows) == list(range(2000)) and {row.pred_status for row in rows} == {"ok"}


def test_two_unsaved_models_that_differ_only_in_weights_are_told_apart(spark, recipe, rows, tmp_path):
    (tmp_path / "recipe.toml").write_text("dev_share = 0\n" + recipe.read_text())
    for moods in [rows["mood"], rows["mood"][::-1]]:
        model = connote.train({**rows, "mood": moods}, label="mood", recipe=tmp_path / "recipe.toml", progress=False)
        found = connote.spark.predict(numbered(spark, 4, 4), model=model).orderBy("id").collect()
        expected = model.predict_frame({"text": [row.text for row in found]})
        assert [row.pred_mood for row in found] == expected["pred_mood"]
