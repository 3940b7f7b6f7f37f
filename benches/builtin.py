"""A built-in model on the test splits, or with `dev` on crowd-enVENT's dev split alone.

    python benches/builtin.py DATA_DIR MODEL [dev] [--most ROWS]

`--most` scores a seeded random sample of each larger set. A refused text counts as wrong. Calibration error is over ten
equal bins of confidence.
"""

import argparse
import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from command import connote, read_rows
from quality import Rows, clipeval, iest, write
from sklearn import metrics

EMOTIONS = ["anger", "disgust", "fear", "joy", "sadness", "surprise"]
RENAMED = {"sad": "sadness", "no-emotion": "neutral"}


class Task(NamedTuple):
    name: str
    rows: Rows
    head: str
    # The labels to choose among. With none, all of the head's.
    among: list[str]
    measure: str


def tasks(data: Path, split: str) -> list[Task]:
    events = read_rows(data / f"crowd-envent/{split}.csv")
    events = [row for row in events if row["emotion"] in [*EMOTIONS, "no-emotion"]]
    tweets = [row for row in iest(data, "test", 0) or [] if "un[#triggerword#]" not in row["text"].lower()]
    return [
        Task("crowd-enVENT", events, "emotion", [], "macro-F1"),
        Task("CLIPEval", clipeval(data, "test", 0) or [], "event", [], "weighted F1"),
        Task("tweet-sentiment", read_rows(data / "tweet-sentiment/test.csv"), "polarity", [], "macro recall"),
        Task("IEST", tweets, "emotion", EMOTIONS, "macro-F1"),
    ][: 1 if split == "dev" else None]


def choose(answer: dict[str, str], task: Task) -> tuple[str, float]:
    if answer["pred_status"] != "ok":
        return "refused", 0.0
    if not task.among:
        return answer[f"pred_{task.head}"], float(answer[f"pred_{task.head}_confidence"])
    scores = {label: float(answer[f"pred_{task.head}_{label}"]) for label in task.among}
    best = max(scores, key=scores.__getitem__)
    return best, scores[best] / sum(scores.values())


def score(task: Task, model: str, most: int | None) -> None:
    rows = random.Random(0).sample(task.rows, min(most or len(task.rows), len(task.rows)))
    with tempfile.TemporaryDirectory() as folder:
        texts = write(Path(folder, "texts.csv"), [{"text": row["text"]} for row in rows])
        run = connote("predict", "-i", texts, "-m", model, "--scores")
    predicted, confidences = zip(*(choose(row, task) for row in run.rows), strict=True)
    truth = [RENAMED.get(label, label) for label in (row[task.head].strip().lower() for row in rows)]
    average = "weighted" if "weighted" in task.measure else "macro"
    scores = metrics.precision_recall_fscore_support(truth, predicted, labels=sorted(set(truth)), average=average)
    gaps = [0.0] * 11
    for true, label, confidence in zip(truth, predicted, confidences, strict=True):
        gaps[int(confidence * 10)] += confidence - (true == label)
    print(
        f"{task.name}, {len(rows)} of {len(task.rows)} rows: {task.measure} "
        f"{scores[1 if 'recall' in task.measure else 2]:.4f}, calibration error {sum(map(abs, gaps)) / len(rows):.3f} "
        f"(confidence less accuracy {sum(gaps) / len(rows):+.3f}), {predicted.count('refused')} refused, "
        f"{len(rows) / run.cpu_seconds:.1f} texts a CPU second",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("split", nargs="?", choices=["dev", "test"], default="test")
    parser.add_argument("--most", type=int)
    args = parser.parse_args()
    for task in tasks(args.data, args.split):
        score(task, args.model, args.most)


if __name__ == "__main__":
    main()
