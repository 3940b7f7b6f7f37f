"""What reading and writing cost in each format, beside the built-in model's own work, and the memory that they take.

    python benches/formats.py TWEETS.csv [--rows 200000 2000000]

The labelled column repeats a few texts, so the cache answers for the model and what is left is reading and writing.
Another column holds a different tweet in every row, so the files are as large, and pack as badly, as real ones.
"""

import argparse
import datetime as dt
import multiprocessing
import tempfile
from pathlib import Path

from command import connote, distinct_texts, write_lines

# An input and an output.
STREAMED = [
    ("csv", "csv"),
    ("csv.zst", "tsv.gz"),
    ("jsonl.gz", "jsonl.zst"),
    ("json", "parquet"),
    ("parquet", "parquet"),
]
SURVEY_QUESTIONS = 15


def write_inputs(folder: Path, tweets: list[str], rows: int, with_workbook: bool) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    start = dt.datetime(2024, 1, 1)
    columns: dict[str, list[object]] = {
        "id": [1_790_000_000_000_000_000 + n for n in range(rows)],
        "created_at": [start + dt.timedelta(seconds=n) for n in range(rows)],
        "likes": [n * n % 997 for n in range(rows)],
        "text": [tweets[n % 50] for n in range(rows)],
        "quoted": [f"{tweets[n % len(tweets)]} {n}" for n in range(rows)],
    }
    table = pa.table(columns)
    parquet.write_table(table, folder / "in.parquet")
    for name in ["in.csv", "in.csv.zst"]:
        with pa.output_stream(folder / name) as out:
            csv.write_csv(table, out)
    lines = table.to_pandas().to_json(orient="records", lines=True, date_format="iso").encode()
    (folder / "in.json").write_bytes(b"[" + lines.strip().replace(b"\n", b",") + b"]")
    with pa.output_stream(folder / "in.jsonl.gz") as out:
        out.write(lines)
    if with_workbook:
        import xlsxwriter

        with xlsxwriter.Workbook(folder / "in.xlsx", {"strings_to_urls": False, "strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, [*columns, *(f"Q{number}" for number in range(SURVEY_QUESTIONS))])
            for n, cells in enumerate(zip(*columns.values(), strict=True)):
                sheet.write_row(n + 1, 0, [*cells, *(n * q % 7 for q in range(1, SURVEY_QUESTIONS + 1))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tweets", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 2_000_000])
    args = parser.parse_args()

    tweets = distinct_texts(args.tweets)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = connote("predict", "-i", write_lines(folder / "in.txt", tweets[:5000])).cpu_seconds / 5000
        print(f"the model: {model * 1e6:.0f} CPU µs a row")
        for rows in args.rows:
            fits_a_sheet = rows < 2**20
            # In a process of its own, since a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write_inputs, args=(folder, tweets, rows, fits_a_sheet))
            writer.start()
            writer.join()
            for source, target in STREAMED + [("xlsx", "xlsx")] * fits_a_sheet:
                run = connote("predict", "-i", folder / f"in.{source}", "-o", folder / f"out.{target}")
                assert f"{rows:,} rows" in run.notes
                cost = run.cpu_seconds / rows
                figures = f"{cost * 1e6:.0f} CPU µs a row, {cost / (cost + model):.1%}, {run.peak_megabytes:.0f} MB"
                print(f"{rows} rows, {source} to {target}: {figures}", flush=True)


if __name__ == "__main__":
    main()
