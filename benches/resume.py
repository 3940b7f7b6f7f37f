"""Kills `connote predict` twenty times at random moments, resuming each time, and compares the result with a clean run.

python benches/resume.py
"""

import json
import random
import subprocess
import tempfile
from pathlib import Path

from command import CONNOTE, connote, write_lines

KILLS = 20
ROWS = 20_000


def main() -> None:
    draw = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = write_lines(folder / "in.jsonl", [json.dumps({"id": n, "text": f"day {n}"}) for n in range(ROWS)])
        for extension in ["csv", "jsonl", "parquet"]:
            clean, out = folder / f"clean.{extension}", folder / f"out.{extension}"
            # The kills share out most of a run, with a few soon after the start.
            longest = 0.5 + connote("predict", "-i", source, "-o", clean).seconds / KILLS
            arguments, kills = ["predict", "-i", source, "-o", out, "--resume"], 0
            while kills < KILLS:
                try:
                    command = [str(CONNOTE), "--threads", "2", *map(str, arguments)]
                    subprocess.run(command, timeout=draw.uniform(0.02, 1.2 * longest), check=True, capture_output=True)
                    assert out.read_bytes() == clean.read_bytes(), f"the {extension} files differ"
                    out.unlink()
                except subprocess.TimeoutExpired:
                    kills += 1
            summary = connote(*arguments).notes.splitlines()[-1]
            assert out.read_bytes() == clean.read_bytes(), f"the {extension} files differ"
            print(f"{extension}: the same bytes after {kills} kills. Last run: {summary}", flush=True)


if __name__ == "__main__":
    main()
