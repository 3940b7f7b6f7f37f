"""Training examples per second beside PyTorch's, on the same rows, model and settings, in one run.

    python benches/train_speed.py LABELLED.csv COLUMN

PyTorch gets its best case: batches sorted by length, no dropout, frozen word vectors, a fused optimiser, and loading,
tokenising and the first step not timed. It is run in both bf16 and f32, since bf16 is slow on a CPU that lacks it.
"""

import csv
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from command import connote, read_rows

# PyTorch is stopped after this long, and rated on the steps it has taken.
SECONDS = 25


class Case(NamedTuple):
    base: str
    adapters: bool
    batch: int
    rows: int


CASES = [
    Case("sentence-transformers/all-MiniLM-L6-v2", adapters=False, batch=32, rows=1280),
    Case("FacebookAI/roberta-base", adapters=True, batch=16, rows=480),
    Case("FacebookAI/roberta-large", adapters=True, batch=16, rows=160),
]


def pytorch_model(case: Case, labels: int) -> Any:
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForSequenceClassification

    settings = {"num_labels": labels, "hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    model = AutoModelForSequenceClassification.from_pretrained(case.base, **settings)
    model.get_input_embeddings().requires_grad_(False)
    if not case.adapters:
        return model
    layers = model.config.num_hidden_layers
    modules = r".*layer\.({})\..*(query|key|value|dense)".format("|".join(map(str, range(layers // 4, layers))))
    return get_peft_model(model, LoraConfig(r=8, lora_alpha=16, target_modules=modules, task_type="SEQ_CLS"))


def pytorch_rate(case: Case, rows: list[tuple[str, str]], dtype: str) -> float:
    import torch
    from transformers import AutoTokenizer

    torch.set_num_threads(2)
    tokenizer, labels = AutoTokenizer.from_pretrained(case.base), sorted({label for _, label in rows})
    model = pytorch_model(case, len(labels)).to(getattr(torch, dtype)).train()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, 1e-4, fused=True)
    rows = sorted(rows, key=lambda row: len(tokenizer.encode(row[0])))
    batches = [rows[start : start + case.batch] for start in range(0, len(rows), case.batch)]
    inputs = [tokenizer([text for text, _ in batch], padding=True, return_tensors="pt") for batch in batches]
    # From the middle length outwards, so that a run that is stopped has had typical batches.
    order = sorted(range(len(batches)), key=lambda index: abs(index - len(batches) / 2))
    start, done = 0.0, 0
    for step, index in enumerate([0, *order]):
        model(
            **inputs[index], labels=torch.tensor([labels.index(label) for _, label in batches[index]])
        ).loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        start, done = (start, done + len(batches[index])) if step else (time.perf_counter(), 0)
        if time.perf_counter() - start > SECONDS:
            break
    return done / (time.perf_counter() - start)


def connote_rate(case: Case, rows: list[tuple[str, str]], folder: Path) -> tuple[float, float]:
    """Examples per second, and peak megabytes."""
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    recipe = f'base = "{case.base}"\ncloze = false\nepochs = 1\ndev_share = 0.0\nbatch = {case.batch}\n'
    (folder / "recipe.toml").write_text(recipe + ("[adapters]" if case.adapters else "learning_rate = 1e-4"))
    options = ["--label", "label", "--recipe", folder / "recipe.toml", "-o", folder / "model", "--overwrite"]
    run = connote("train", "-i", folder / "rows.csv", *options)
    return float(re.findall(r"([\d.]+) examples a second", run.notes)[0]), run.peak_megabytes


def main() -> None:
    rows = [(row["text"], row[sys.argv[2]]) for row in read_rows(Path(sys.argv[1]))]
    # connote runs before torch is imported: a child's peak memory is never reported as less than its parent's.
    with tempfile.TemporaryDirectory() as folder:
        ours = [connote_rate(case, rows[: case.rows], Path(folder)) for case in CASES]
    print("| Base | Method | connote | PyTorch bf16 | PyTorch f32 | connote's peak |\n" + "|---" * 6 + "|")
    for case, (rate, peak) in zip(CASES, ours, strict=True):
        peers = [pytorch_rate(case, rows[: case.rows], dtype) for dtype in ("bfloat16", "float32")]
        cells = [case.base, "adapters" if case.adapters else "full", f"{rate:.1f}"]
        cells += [f"{peer:.1f} ({rate / peer:.1f}x)" for peer in peers]
        print("|", " | ".join(cells), f"| {peak:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
