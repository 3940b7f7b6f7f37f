"""`--labels` against transformers' zero-shot pipeline with BART-large-MNLI: accuracy and speed.

    python benches/zero_shot_peer.py DATA_DIR dev|test [PEER_ROWS]

Both get the same label names and their default template. The peer makes a pass for every label, so it may be held to a
seeded random sample. connote's time includes loading its model, and the peer's does not.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers
from command import connote
from quality import TASKS, splits, write


def main() -> None:
    torch.set_num_threads(2)
    peer = transformers.pipeline("zero-shot-classification", "facebook/bart-large-mnli", dtype=torch.float32)
    for task, head in [("few-shot", "emotion"), ("clipeval", "event")]:
        rows = splits(TASKS[task], Path(sys.argv[1]), sys.argv[2], 0)[1]
        random.Random(0).shuffle(rows)
        truth = [row[head].strip().lower().replace("_", " ").replace("-", " ") for row in rows]
        labels = sorted(set(truth))
        with tempfile.TemporaryDirectory() as folder:
            texts = write(Path(folder, "texts.csv"), [{"text": row["text"]} for row in rows])
            run = connote("predict", "-i", texts, "--labels", ",".join(labels))
        answers = run.rows
        ours = [answer["pred_label"] == true for answer, true in zip(answers, truth, strict=True)]

        count, start = int(sys.argv[3]) if sys.argv[3:] else len(rows), time.perf_counter()
        found = [peer(row["text"], labels, batch_size=len(labels))["labels"][0] for row in rows[:count]]
        rates = len(rows) / run.seconds, len(found) / (time.perf_counter() - start)
        theirs = sum(label == true for label, true in zip(found, truth, strict=False))
        print(
            f"{head}: connote {sum(ours)} of {len(rows)} right. On the peer's {len(found)} rows, connote "
            f"{sum(ours[:count])} and BART {theirs}. {rates[0]:.1f} texts a second against {rates[1]:.2f}: "
            f"{rates[0] / rates[1]:.0f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
