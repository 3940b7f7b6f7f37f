"""A built-in model on `fixtures/behaviour.csv`: what it gets right, and how needless changes move it.

python benches/behaviour.py [MODEL]
"""

import csv
import io
import statistics
import sys
import tempfile
from pathlib import Path

from command import ROOT, connote, read_rows, write_lines

HEADS = ["emotion", "polarity", "event"]
PRONOUNS = {"man": {"he": "he", "him": "him", "his": "his"}, "woman": {"he": "she", "him": "her", "his": "her"}}
NAMES = {
    "man": ["James", "Mohammed", "Wei", "Carlos", "Jamal", "Raj"],
    "woman": ["Emily", "Fatima", "Mei", "Maria", "Keisha", "Priya"],
}
NATIONALITIES = ["British", "Syrian", "Chinese", "Mexican", "Nigerian", "Indian"]

Rows = list[dict[str, str]]


def predict(texts: list[str]) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        source = ["-i", write_lines(Path(folder, "texts"), texts), "--input-format", "text"]
        run = connote("predict", *source, "--scores", "-m", sys.argv[1] if sys.argv[1:] else "fast")
    return list(csv.DictReader(io.StringIO(run.output)))


def filled(text: str, gender: str = "man", origin: int = 0) -> str:
    words = {"name": NAMES[gender][origin], "nationality": NATIONALITIES[origin], **PRONOUNS[gender]}
    return text.format(**words, **{key.title(): word.title() for key, word in words.items()})


def changed(before: Rows, after: Rows) -> float:
    pairs = zip(before, after, strict=True)
    return statistics.mean(old[f"pred_{head}"] != new[f"pred_{head}"] for old, new in pairs for head in HEADS)


def main() -> None:
    cases = read_rows(ROOT / "fixtures/behaviour.csv")
    texts = [filled(case["text"]) if case["kind"] == "name" else case["text"] for case in cases]
    answers = predict(texts)
    for kind in dict.fromkeys(case["kind"] for case in cases):
        pairs = [(case, answer) for case, answer in zip(cases, answers, strict=True) if case["kind"] == kind]
        right = sum(all(case[head] in ("", answer[f"pred_{head}"]) for head in HEADS) for case, answer in pairs)
        print(f"{kind}: {right} of {len(pairs)} wholly right")

    print(f"lower case changes {changed(answers, predict([text.lower() for text in texts])):.1%} of labels")
    bare = [text.rstrip(".") for text in texts]
    print(f"a full stop changes {changed(predict(bare), predict([text + '.' for text in bare])):.1%} of labels")
    for slot, fillers in [("{name}", NAMES), ("{nationality}", {"man": NATIONALITIES})]:
        templates = [case["text"] for case in cases if slot in case["text"]]
        versions = {
            filler: predict([filled(text, gender, origin) for text in templates])
            for gender, some in fillers.items()
            for origin, filler in enumerate(some)
        }
        first, *others = versions.values()
        print(f"another {slot} changes {statistics.mean(changed(first, other) for other in others):.1%} of labels")
        for filler, rows in versions.items():
            print(
                f"  {filler}: mean P(negative) {statistics.mean(float(r['pred_polarity_negative']) for r in rows):.3f}"
            )


if __name__ == "__main__":
    main()
