"""The Python package beside the command line and the Rust library, and with `spark`, Spark too.

    python benches/python_speed.py ROWS TEXTS... [spark]

Each file of texts is CSV with a `text` column, or has one text a line. Every time includes loading the model.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import command
import connote
import interfaces
import pandas as pd
import polars as pl

CALLS = 2000
TEXT = "The parcel came a day early"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def small_costs() -> None:
    code = "import time; start = time.perf_counter(); import connote; print(time.perf_counter() - start)"
    imports = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(15)]
    print(f"import: {statistics.median(imports) * 1000:.0f} ms")
    ours, rust = [], []
    with interfaces.rust("predict") as from_rust:
        from_python = interfaces.python("predict", [])
        for _ in range(5):
            ours.append(statistics.median(from_python([TEXT]) for _ in range(CALLS // 5)) * 1000)
            rust.append(statistics.median(from_rust([TEXT]) for _ in range(CALLS // 5)) * 1000)
    print(f"one text: Python {statistics.median(ours):.3f} ms, Rust {statistics.median(rust):.3f} ms", flush=True)


def spark_seconds(source: Path, output: Path) -> tuple[float, float]:
    """Of starting the session, and of the job."""
    import pyspark
    from pyspark.sql import SparkSession

    home = {"SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ.update(home, PYSPARK_PYTHON=sys.executable)
    start, builder = time.perf_counter(), SparkSession.builder.master("local-cluster[2,1,1024]")
    with builder.config("spark.ui.enabled", "false").getOrCreate() as spark:
        started = time.perf_counter() - start
        posts = spark.read.parquet(str(source)).repartition(4)
        return started, seconds(lambda: connote.spark.predict(posts).write.parquet(str(output)))


def main() -> None:
    count, paths = int(sys.argv[1]), [Path(name) for name in sys.argv[2:] if name != "spark"]
    each = [command.distinct_texts(it) if it.suffix == ".csv" else it.read_text().split("\n") for it in paths]
    texts = list(dict.fromkeys(text for texts in each for text in texts))[:count]
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "texts.parquet"), Path(folder, "out.parquet")
        pl.DataFrame({"text": texts}).write_parquet(source)
        cli = command.connote("predict", "-i", source, "-o", output).seconds
        print(f"command line: {len(texts) / cli:.0f} a second on {len(texts)} distinct texts", flush=True)

        def report(name: str, taken: float) -> None:
            print(f"{name}: {len(texts) / taken:.0f} a second, {cli / taken:.1%}", flush=True)

        if "spark" in sys.argv:
            started, job = spark_seconds(source, Path(folder, "spark"))
            assert (
                pl.read_parquet(f"{folder}/spark/*.parquet").sort("text").equals(pl.read_parquet(output).sort("text"))
            )
            report("Spark's job", job)
            return report("with the session's start", started + job)
        report("pandas", seconds(lambda: connote.load(threads=2).predict_frame(pd.read_parquet(source))))
        report("Polars", seconds(lambda: connote.load(threads=2).predict_frame(pl.read_parquet(source))))
        report("a list", seconds(lambda: connote.load(threads=2).predict(texts)))
    small_costs()


if __name__ == "__main__":
    main()
