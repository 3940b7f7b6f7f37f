"""Start-up time of `connote predict` with the built-in model, and its peak memory once its cache is full. Linux only.

python benches/footprint.py
"""

import statistics
import tempfile
from pathlib import Path

from command import connote, write_lines

ROWS = 60_000


def main() -> None:
    times = [connote("predict", "My dad washed my car").seconds * 1000 for _ in range(30)]
    print(f"one text: median {statistics.median(times):.0f} ms, slowest of {len(times)} {max(times):.0f} ms")
    with tempfile.TemporaryDirectory() as folder:
        source = write_lines(Path(folder, "in.txt"), [str(number) for number in range(ROWS)])
        run = connote("predict", "-i", source, "-o", Path(folder, "out.csv"))
        print(f"{ROWS} distinct texts: peak {run.peak_megabytes:.0f} MB")


if __name__ == "__main__":
    main()
