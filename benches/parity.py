"""How close connote comes to transformers in f32, and how close its int8 path comes to its f32 path.

    python benches/parity.py f32 TEXTS.csv HUB_ID...
    python benches/parity.py int8 LABELLED.csv COLUMN MODEL...

In `f32`, an encoder that is not a classifier is given a random head. In `int8`, a prediction is right if it equals the
cell in COLUMN, ignoring case; star ratings of 1 or 2, 3, and 4 or 5 stand for negative, neutral and positive.
"""

import sys
import tempfile
from pathlib import Path

from command import connote, distinct_texts, read_rows, write_lines

STARS = {
    "1 star": "negative",
    "2 stars": "negative",
    "3 stars": "neutral",
    "4 stars": "positive",
    "5 stars": "positive",
}


def against_transformers(texts: list[str], name: str, folder: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.manual_seed(0)
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSequenceClassification.from_pretrained(name)
    source = name
    if not model.config.architectures[0].endswith("ForSequenceClassification"):
        # A regression head, so that raw outputs are compared and no softmax hides a difference.
        model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=1, problem_type="regression")
        source = str(folder / "model")
        model.save_pretrained(source)
        tokenizer.save_pretrained(source)
    file = write_lines(folder / "texts.txt", texts)
    connote("predict", "--model", source, "--f32", "--scores", "-i", file, "-o", folder / "out.csv")
    labels, largest = list(model.config.id2label.values()), 0.0
    for text, row in zip(texts, read_rows(folder / "out.csv"), strict=True):
        with torch.inference_mode():
            outputs = model(**tokenizer(text, return_tensors="pt")).logits[0]
        columns = [f"pred_label_{label}" for label in labels] if len(labels) > 1 else ["pred_label"]
        expected = (outputs.softmax(0) if len(labels) > 1 else outputs).tolist()
        largest = max(largest, *(abs(float(row[c]) - e) for c, e in zip(columns, expected, strict=True)))
    print(f"{name}: largest difference {largest:.1e} on {len(texts)} texts", flush=True)


def int8_against_f32(file: Path, column: str, model: str, folder: Path) -> None:
    def labels(*options: str) -> list[str]:
        connote("predict", "--model", model, "-i", file, "-o", folder / "out.csv", *options)
        rows = read_rows(folder / "out.csv")
        head = next(name for name in rows[0] if name.startswith("pred_"))
        return [row[head].lower() for row in rows]

    def share(a: list[str], b: list[str]) -> str:
        return f"{sum(x == y for x, y in zip(a, b, strict=True)) / len(a):.2%}"

    truth, exact, rounded = [row[column].lower() for row in read_rows(file)], labels("--f32"), labels()
    before, after = (share([STARS.get(label, label) for label in found], truth) for found in (exact, rounded))
    print(f"{model}: same label {share(exact, rounded)}, accuracy {before} to {after}, {len(truth)} texts", flush=True)


def main() -> None:
    mode, file, *rest = sys.argv[1:]
    for model in rest if mode == "f32" else rest[1:]:
        with tempfile.TemporaryDirectory() as folder:
            if mode == "f32":
                texts = distinct_texts(Path(file))
                against_transformers([*texts[:50], " ".join(texts[:12])], model, Path(folder))
            else:
                int8_against_f32(Path(file), rest[0], model, Path(folder))


if __name__ == "__main__":
    main()
