"""Start-up time and peak memory of `connote predict` with the built-in model. Linux only.

python benches/footprint.py TWEETS.csv
"""

import csv
import statistics
import sys
import tempfile
from pathlib import Path

from command import connote, distinct_texts


def main() -> None:
    times = [connote("predict", "My dad washed my car").seconds * 1000 for _ in range(30)]
    print(f"one text: median {statistics.median(times):.0f} ms, slowest of {len(times)} {max(times):.0f} ms")

    tweets = distinct_texts(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.csv")
        for rows in (20_000, 200_000):
            with source.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(["id", "text"])
                writer.writerows((n, f"{tweets[n % len(tweets)]} {n // len(tweets)}") for n in range(rows))
            run = connote("predict", "-i", source, "-o", Path(folder, "out.csv"))
            print(f"{rows} rows: peak {run.peak_megabytes:.0f} MB, {rows / run.seconds:.0f} rows a second", flush=True)


if __name__ == "__main__":
    main()
