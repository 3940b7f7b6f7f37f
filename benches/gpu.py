"""A GPU beside the CPU, for labels and for a training run, and beside PyTorch in bf16 on the same card, for speed.

    python benches/gpu.py DATA_DIR cuda|cpu-f16 [--texts 20000] [--models fast best] [--epochs 3]

`cpu-f16` runs the GPU's code with no GPU, which says something of its answers and nothing of its speed.
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

from command import connote, read_rows, write_lines
from inputs import posts

BASES = {"fast": "sentence-transformers/all-MiniLM-L6-v2", "best": "FacebookAI/roberta-large"}
THREADS = os.cpu_count() or 2
# The most that the CPU labels.
COMPARED = 2000


def pytorch_rate(base: str, texts: list[str], device: str) -> float:
    """Batches of 256, sorted by length. Tokenising is timed, and loading is not."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer, texts = AutoTokenizer.from_pretrained(base), sorted(texts, key=len)
    model = AutoModelForSequenceClassification.from_pretrained(base, dtype=torch.bfloat16).to(device).eval()
    for some in [texts[:256], texts]:
        start = time.perf_counter()
        with torch.inference_mode():
            for first in range(0, len(some), 256):
                batch = tokenizer(some[first : first + 256], padding=True, truncation=True, return_tensors="pt")
                model(**batch.to(device)).logits.cpu()
    return len(texts) / (time.perf_counter() - start)


def labelling(model: str, texts: list[str], device: str, folder: Path) -> None:
    def predict(on: str, texts: list[str]) -> tuple[float, list[dict[str, str]]]:
        files = ["-i", write_lines(folder / "in.txt", texts), "-o", folder / "out.csv"]
        run = connote("predict", "-m", model, "--any-language", "--device", on, *files, threads=THREADS)
        return run.seconds, read_rows(folder / "out.csv")

    (seconds, found), (_, expected) = predict(device, texts), predict("cpu", texts[:COMPARED])
    for head in ["pred_emotion", "pred_polarity", "pred_event"]:
        same = sum(a[head] == b[head] for a, b in zip(found, expected, strict=False))
        print(f"{model}, {head}: the CPU's label for {same / len(expected):.2%} of {len(expected)}", flush=True)
    if device.startswith("cuda"):
        ours, theirs = len(texts) / (seconds - predict(device, texts[:1])[0]), pytorch_rate(BASES[model], texts, device)
        print(f"{model}: {ours:.0f} texts a second less the loading, PyTorch {theirs:.0f}: {ours / theirs:.2f}x")


def training(data: Path, epochs: int, device: str, folder: Path) -> None:
    recipe = write_lines(folder / "recipe.toml", ['base = "FacebookAI/roberta-base"', f"{epochs=}", "[adapters]"])
    files = ["-i", data / "crowd-envent/train.csv", "--dev", data / "crowd-envent/dev.csv", "-o", folder / "model"]
    for on in [device, "cpu"]:
        options = ["--label=emotion", "--recipe", recipe, "--overwrite", "--device", on]
        notes = connote("train", *files, *options, threads=THREADS).notes
        print(f"{on}:", "; ".join(re.findall(r"trained at .*|macro-F1 \S+", notes)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("device")
    parser.add_argument("--texts", type=int, default=20_000)
    parser.add_argument("--models", nargs="+", choices=BASES, default=list(BASES))
    parser.add_argument("--epochs", type=int, default=3, help="with 0, nothing is trained")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for model in args.models:
            labelling(model, posts(args.data)[: args.texts], args.device, Path(folder))
        if args.epochs:
            training(args.data, args.epochs, args.device, Path(folder))


if __name__ == "__main__":
    main()
