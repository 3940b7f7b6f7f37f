"""Trains with `connote train` on a public task and scores with `connote eval`, once for each seed.

    python benches/quality.py DATA_DIR TASK dev|test [--seeds 0 1 2] [--recipe FILE] [--threads N]

Settle a recipe on `dev`, and run `test` once. A task with no dev file gives up a fifth of its training rows, the same
fifth for every seed. Models and scores are kept in target/quality, so a stopped run resumes and seeds can run side by
side. Delete it after changing the trainer.
"""

import argparse
import csv
import hashlib
import json
import random
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from command import ROOT, connote, read_rows

Rows = list[dict[str, str]]
MOODS = ["anger", "fear", "joy", "sadness"]
E_C = "anger,anticipation,disgust,fear,joy,love,optimism,pessimism,sadness,surprise,trust"


class Task(NamedTuple):
    # From the data folder, the split and the seed. `None` if the task has no such split.
    read: Callable[[Path, str, int], Rows | None]
    heads: list[str]
    recipe: str
    score: Callable[[Any], float]


def lines(path: Path) -> list[list[str]]:
    """These files have no quoting, and their rows end at LF alone."""
    return [line.rstrip("\r").split("\t") for line in path.read_bytes().decode().split("\n") if line.strip()]


def iest(data: Path, split: str, _: int) -> Rows | None:
    if split == "train":
        pairs = zip(lines(data / "iest/trial-v3.labels"), lines(data / "iest/trial-v3.csv"), strict=True)
        return [{"text": text, "emotion": label} for (label,), (_, text) in pairs]
    rows = lines(data / "iest/test-text-labels.csv") if split == "test" else []
    return [{"text": text, "emotion": label} for label, text in rows] or None


def clipeval(data: Path, split: str, _: int) -> Rows | None:
    spellings = {"(FEAR_OF)_": "", "PERSONA_": "PERSONAL_", "OOUT": "OUT"}
    rows = []
    for *_id, text, polarity, event in lines(data / f"clipeval/{split}.tsv") if split != "dev" else []:
        for wrong, right in spellings.items():
            event = event.replace(wrong, right)
        rows.append({"text": text, "polarity": polarity, "event": event})
    return rows or None


def semeval(data: Path, name: str, split: str) -> Rows:
    header, *rows = lines(data / f"semeval2018/{name}-{split.replace('test', 'test-gold')}.txt")
    return [dict(zip(["id", "text", *header[2:]], row, strict=True)) for row in rows]


def e_c(data: Path, split: str, _: int) -> Rows:
    return semeval(data, "E-c-En", split)


def ei_reg(data: Path, split: str, _: int) -> Rows:
    rows = [row for mood in MOODS for row in semeval(data, f"EI-reg-En-{mood}", split)]
    blank = dict.fromkeys(MOODS, "")
    return [{"text": row["text"], **blank, row["Affect Dimension"]: row["Intensity Score"]} for row in rows]


def few_shot(data: Path, split: str, seed: int) -> Rows:
    """crowd-enVENT's 13 emotions, with 16 training rows of each."""
    rows = [{key: row[key] for key in ("text", "emotion")} for row in read_rows(data / f"crowd-envent/{split}.csv")]
    if split != "train":
        return rows
    random.Random(seed).shuffle(rows)
    emotions = sorted({row["emotion"] for row in rows})
    return [row for emotion in emotions for row in [row for row in rows if row["emotion"] == emotion][:16]]


def mean_of(measure: str) -> Callable[[Any], float]:
    return lambda report: statistics.mean(float(head[measure]["value"]) for head in report["heads"])


def recipe(name: str) -> str:
    return str(ROOT / f"recipes/benchmarks/{name}.toml")


TASKS = {
    "iest": Task(iest, ["--label=emotion"], recipe("iest"), mean_of("macro_f1")),
    "clipeval": Task(
        clipeval,
        ["--label=polarity", "--label=event"],
        recipe("clipeval"),
        lambda report: float(report["joint"]["weighted_f1"]["value"]),
    ),
    "e-c": Task(e_c, [f"--multi-label=emotion={E_C}"], recipe("e-c"), mean_of("jaccard")),
    "ei-reg": Task(ei_reg, [f"--numeric={mood}" for mood in MOODS], recipe("ei-reg"), mean_of("pearson")),
    "few-shot": Task(few_shot, ["--label=emotion"], str(ROOT / "recipes/balanced.toml"), mean_of("macro_f1")),
}


def splits(task: Task, data: Path, split: str, seed: int) -> tuple[Rows, Rows]:
    train, scored = task.read(data, "train", seed) or [], task.read(data, split, seed)
    if scored:
        return train, scored
    random.Random(0).shuffle(train)
    return train[len(train) // 5 :], train[: len(train) // 5]


def write(path: Path, rows: Rows) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def macro_f1(confusion: list[list[int]]) -> float:
    return statistics.mean(
        2 * row[label] / (sum(row) + sum(other[label] for other in confusion)) for label, row in enumerate(confusion)
    )


def run_seed(args: argparse.Namespace, seed: int) -> float:
    task = TASKS[args.task]
    chosen = args.recipe or task.recipe
    train, scored = splits(task, args.data, args.split, seed)
    key = hashlib.sha256(repr((train, Path(chosen).read_text())).encode()).hexdigest()[:12]
    folder = ROOT / f"target/quality/{args.task}-{seed}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    if not (model := folder / "model").exists():
        options = ["--recipe", chosen, "--seed", seed, "-o", model]
        run = connote("train", "-i", write(folder / "train.csv", train), *task.heads, *options, threads=args.threads)
        costs = f"{run.seconds:.0f} s, {run.cpu_seconds:.0f} CPU s and {run.peak_megabytes:.0f} MB"
        print(f"{run.notes}seed {seed}: trained in {costs}", flush=True)

    def evaluated(name: str, rows: Rows) -> Any:
        if not (saved := folder / f"{name}.json").exists():
            options = ["-i", write(folder / "scored.csv", rows), *task.heads, "-m", model, "--json"]
            saved.write_text(connote("eval", *options, threads=args.threads).output)
        return json.loads(saved.read_text())

    report = evaluated(args.split, scored)
    estimates = {
        f"{part.get('name', 'joint')} {measure}": "{value:.3f} ({low:.3f} to {high:.3f})".format(**estimate)
        for part in [*report["heads"], report["joint"] or {}]
        for measure, estimate in part.items()
        if isinstance(estimate, dict) and "low" in estimate
    }
    if prefixed := [row for row in scored if "un[#triggerword#]" in row["text"].lower()]:
        whole, part = (each["heads"][0]["confusion"] for each in [report, evaluated(f"{args.split}-un", prefixed)])
        rest = [[a - b for a, b in zip(*rows, strict=True)] for rows in zip(whole, part, strict=True)]
        estimates[f"macro_f1 without the {len(prefixed)} un rows"] = f"{macro_f1(rest):.4f}"
    print(f"seed {seed}: {task.score(report):.4f}; {estimates}", flush=True)
    return task.score(report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("split", choices=["dev", "test"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--recipe")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    scores = [run_seed(args, seed) for seed in args.seeds]
    spread = f", deviation {statistics.stdev(scores):.4f}" if len(scores) > 1 else ""
    print(f"{args.task} on {args.split}: mean {statistics.mean(scores):.4f} of {len(scores)} seeds{spread}")


if __name__ == "__main__":
    main()
