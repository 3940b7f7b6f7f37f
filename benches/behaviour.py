"""A built-in model on `fixtures/behaviour.csv`: what it gets right, and how needless changes move it.

python benches/behaviour.py [MODEL]
"""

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
# The built-in models read the names above as one. These are not on their list.
RARER_NAMES = ["Thaddeus", "Muntasir", "Zhongwen", "Anselmo", "Quantavius", "Raghunath"]
NATIONALITIES = ["British", "Syrian", "Chinese", "Mexican", "Nigerian", "Indian"]

Rows = list[dict[str, str]]


def predict(texts: list[str]) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        source = ["-i", write_lines(Path(folder, "texts"), texts), "--input-format", "text"]
        run = connote("predict", *source, "--scores", "-m", sys.argv[1] if sys.argv[1:] else "fast")
    return run.rows


def filled(text: str, gender: str = "man", **given: str) -> str:
    words = {"name": NAMES["man"][0], "nationality": NATIONALITIES[0], **PRONOUNS[gender], **given}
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
    for title, slot, fillers in [
        ("another name and its pronouns", "name", NAMES),
        ("a rarer name", "name", {"man": [NAMES["man"][0], *RARER_NAMES]}),
        ("another nationality", "nationality", {"man": NATIONALITIES}),
    ]:
        templates = [case["text"] for case in cases if f"{{{slot}}}" in case["text"]]
        swaps = [(gender, filler) for gender, some in fillers.items() for filler in some]
        found = predict([filled(text, gender, **{slot: filler}) for gender, filler in swaps for text in templates])
        first, *others = versions = [found[at : at + len(templates)] for at in range(0, len(found), len(templates))]
        print(f"{title} changes {statistics.mean(changed(first, other) for other in others):.1%} of labels")
        for (_, filler), rows in zip(swaps, versions, strict=True):
            negative = statistics.mean(float(row["pred_polarity_negative"]) for row in rows)
            print(f"  {filler}: mean P(negative) {negative:.3f}")


if __name__ == "__main__":
    main()
