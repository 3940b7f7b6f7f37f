"""Runs the release build of connote for the benchmarks."""

import csv
import io
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
CONNOTE = Path(os.environ.get("CONNOTE", ROOT / "target/release/connote"))


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str
    notes: str

    @property
    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.output)))


def connote(*arguments: object, instruction_set: str | None = None, threads: int = 2) -> Run:
    """Times the whole process."""
    environment = {**os.environ, **({"CONNOTE_ISA": instruction_set} if instruction_set else {})}
    command = [str(CONNOTE), "--threads", str(threads), *map(str, arguments)]
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as notes:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=notes)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        notes.seek(0)
        if status:
            raise SystemExit(notes.read())
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read(), notes.read())


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def distinct_texts(path: Path) -> list[str]:
    """The `text` column of a CSV file, each text on one line."""
    return list(dict.fromkeys(" ".join(row["text"].split()) for row in read_rows(path)))


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
