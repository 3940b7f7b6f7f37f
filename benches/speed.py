"""Texts per second of `connote predict` with a hub classifier, whole process, beside the fastest peer in the same run.

    cargo build --release --bins --examples
    python benches/speed.py TWEETS.csv

The file needs a `text` column with 5,000 distinct tweets. Short and long texts are cut and joined from them.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from command import CONNOTE, connote, distinct_texts, write_lines
from peers import encoders
from transformers import AutoConfig, AutoTokenizer

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def of_length(tokens: int, count: int, tweets: list[str], tokenizer: Any) -> list[str]:
    """`tokens` includes the two control tokens."""
    step = 1 + tokens // 15
    joined = (" ".join(tweets[n * step : (n + 1) * step]) for n in range(count))
    spans = ((text, tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)) for text in joined)
    return [text[: encoding.offset_mapping[: tokens - 2][-1][1]] for text, encoding in spans]


def int8_operations(texts: list[str], tokenizer: Any) -> int:
    """What connote computes for DistilBERT: in the last layer only the keys and values, and one whole row."""
    config = AutoConfig.from_pretrained(DISTILBERT)
    layer, key_value = 4 * config.dim**2 + 2 * config.dim * config.hidden_dim, 2 * config.dim**2
    tokens = sum(map(len, tokenizer(texts).input_ids))
    return int(2 * (tokens * ((config.n_layers - 1) * layer + key_value) + len(texts) * (layer - key_value)))


def kernel_rates(*instruction_set: str) -> dict[str, Any]:
    command = [str(CONNOTE.parent / "examples/int8_rate"), *instruction_set]
    rates: dict[str, Any] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return rates


def main() -> None:
    tweets, tokenizer = distinct_texts(Path(sys.argv[1])), AutoTokenizer.from_pretrained(DISTILBERT)
    inputs = {
        "tweets": tweets[:2000],
        "of 8 tokens": of_length(8, 5000, tweets, tokenizer),
        "of 200 tokens": of_length(200, 200, tweets, tokenizer),
    }
    kernels = [kernel_rates()]
    kernels += [kernel_rates("avx2")] if kernels[0]["set"] == "avx512" else []
    print(f"One core's int8 operations a second, peak and by layer shape: {kernels}\n")
    peers = encoders(DISTILBERT, 512, "", tuple(tweets[:32]))
    connote("predict", "--model", DISTILBERT, "download it and round it")
    print("| Texts | Instructions | connote | Fastest peer | Ratio | Share of int8 peak |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, texts in inputs.items():
            source, output = write_lines(Path(folder, "texts.txt"), texts), Path(folder, "out.csv")
            best, peer = max((len(texts) / peer.job(texts), peer.name) for peer in peers)
            for kernel in kernels:
                run = connote(
                    "predict", "--model", DISTILBERT, "-i", source, "-o", output, instruction_set=kernel["set"]
                )
                rate, peak = len(texts) / run.seconds, 2 * (kernel["peak"] or 0)
                share = f"{int8_operations(texts, tokenizer) / run.seconds / peak:.0%}" if peak else ""
                cells = [f"{len(texts):,} {name}", kernel["set"], f"{rate:.1f}", f"{best:.1f} ({peer})"]
                print("|", " | ".join([*cells, f"{rate / best:.2f}", share]), "|", flush=True)


if __name__ == "__main__":
    main()
