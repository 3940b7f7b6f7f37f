"""Trains SetFit on the draws of `quality.py`'s few-shot task, and scores it on the test split.

    python benches/setfit_peer.py DATA_DIR [--seeds 0 1 2] [--threads N]

Most of a batch is padding, so its texts go through the encoder in groups of like length. The gradients are the same,
and SetFit is much quicker than usual.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from quality import few_shot
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.metrics import f1_score

BASE = "sentence-transformers/all-mpnet-base-v2"


def skip_padding(body: Any) -> None:
    forward = body.forward

    def by_length(features: dict[str, Any], **_: Any) -> dict[str, Any]:
        lengths = features["attention_mask"].sum(1)
        order = lengths.argsort()
        vectors = []
        for rows in order.tensor_split([len(order) * 2 // 5, len(order) * 3 // 4, len(order) * 7 // 8]):
            if len(rows):
                group = {key: features[key][rows, : lengths[rows].max()] for key in ["input_ids", "attention_mask"]}
                vectors.append(forward({**features, **group})["sentence_embedding"])
        return {**features, "sentence_embedding": torch.cat(vectors)[order.argsort()]}

    body.forward = by_length


def trained(data: Path, seed: int) -> SetFitModel:
    rows = [{"text": row["text"], "label": row["emotion"]} for row in few_shot(data, "train", seed)]
    model = SetFitModel.from_pretrained(BASE)
    skip_padding(model.model_body)
    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(
            output_dir=scratch, num_iterations=5, seed=seed, save_strategy="no", show_progress_bar=False
        )
        Trainer(model=model, args=settings, train_dataset=Dataset.from_list(rows)).train()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    figures: dict[str, list[float]] = {"CPU seconds": [], "macro-F1": []}
    for seed in args.seeds:
        start = time.process_time()
        model = trained(args.data, seed)
        figures["CPU seconds"].append(time.process_time() - start)
        rows = few_shot(args.data, "test", seed)
        answers = list(model.predict([row["text"] for row in rows]))
        figures["macro-F1"].append(f1_score([row["emotion"] for row in rows], answers, average="macro"))
        print(f"seed {seed}:", {name: round(values[-1], 4) for name, values in figures.items()}, flush=True)
    print("mean:", {name: round(statistics.mean(values), 4) for name, values in figures.items()})


if __name__ == "__main__":
    main()
