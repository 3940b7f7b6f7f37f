"""Whether `--explain` finds the words that matter, and what it costs.

    python benches/evidence.py TEXTS.csv [--model MODEL] [--limit N]

For each head, the evidence words are deleted, and then as many words drawn at random, and the fall in the probability
of the first answer is compared.
"""

import argparse
import json
import random
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

from command import connote, distinct_texts, write_lines

WORD = re.compile(r"[@#]?\w+(?:['’]\w+)*|[^\w\s.,\"'!?]+")


def without(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return " ".join(text.split()) or "."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--limit", type=int, default=1000)
    args = parser.parse_args()

    def predict(texts: list[str], *options: str) -> tuple[list[Any], float]:
        with tempfile.TemporaryDirectory() as folder:
            source = ["-i", write_lines(Path(folder, "texts"), texts), "--input-format", "text", "--any-language"]
            run = connote("predict", *source, "-m", args.model, "--format", "jsonl", "--scores", *options)
        return [json.loads(line) for line in run.output.split("\n")[:-1]], run.cpu_seconds

    texts, draw = distinct_texts(args.texts)[: args.limit], random.Random(0)
    (rows, explaining), (_, predicting) = predict(texts, "--explain"), predict(texts)
    print(f"explaining takes {explaining / predicting:.1f} times the CPU time of predicting")
    for head in [name.removesuffix("_evidence") for name in rows[0] if name.endswith("_evidence")]:
        evidence = [[(word["start"], word["end"]) for word in row[f"{head}_evidence"] or []] for row in rows]
        words = [[found.span() for found in WORD.finditer(text)] for text in texts]
        drawn = [draw.sample(some, min(len(some), len(spans))) for some, spans in zip(words, evidence, strict=True)]
        falls = []
        for deleted in [evidence, drawn]:
            after, _ = predict([without(text, spans) for text, spans in zip(texts, deleted, strict=True)])
            pairs = [(old, new) for old, new in zip(rows, after, strict=True) if old[head] and new[head]]
            falls.append(statistics.mean(old[f"{head}_confidence"] - new[f"{head}_{old[head]}"] for old, new in pairs))
        count = statistics.mean(map(len, evidence))
        print(
            f"{head}: {count:.1f} words; falls {falls[0]:.3f} against {falls[1]:.3f}: {falls[0] / falls[1]:.1f} times"
        )


if __name__ == "__main__":
    main()
