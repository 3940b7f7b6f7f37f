"""Texts per second of `connote predict`, whole process, beside the fastest peer in the same run.

    python benches/speed.py TWEETS.csv

The file needs a `text` column with 5,000 distinct tweets. Short and long texts are cut and joined from them.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from command import ROOT, connote, distinct_texts, write_lines
from transformers import AutoConfig, AutoTokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# connote's model, and the peers'.
MODELS = [("fast", MINILM), (DISTILBERT, DISTILBERT)]
SCREENING_TEXTS = 64


def peer_rates(model: str, texts: Path, *options: str) -> dict[str, float]:
    command = [sys.executable, str(ROOT / "benches/peer_speed.py"), model, str(texts), *options]
    rates: dict[str, float] = json.loads(
        subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]
    )
    return rates


def contenders(model: str, texts: list[str], folder: Path) -> list[str]:
    """The peers that come near the best on a few texts. The others would take many minutes on them all."""
    rates = peer_rates(model, write_lines(folder / "screening.txt", texts[:SCREENING_TEXTS]))
    print(f"{model} on {SCREENING_TEXTS} tweets: {rates}", file=sys.stderr)
    return [peer for peer, rate in rates.items() if rate > 0.75 * max(rates.values())]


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
    command = ["cargo", "run", "--quiet", "--release", "--example", "int8_rate", "--", *instruction_set]
    rates: dict[str, Any] = json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
    return rates


def main() -> None:
    tweets, tokenizer = distinct_texts(Path(sys.argv[1]))[:5000], AutoTokenizer.from_pretrained(MINILM)
    inputs = {
        "tweets": tweets,
        "8 tokens": of_length(8, 5000, tweets, tokenizer),
        "200 tokens": of_length(200, 300, tweets, tokenizer),
    }
    kernels = [kernel_rates()]
    kernels += [kernel_rates("avx2")] if kernels[0]["set"] == "avx512" else []
    print(f"One core's int8 operations a second, peak and by layer shape: {kernels}\n")
    print("| Model | Texts | Instructions | connote | Fastest peer | Ratio | Share of int8 peak |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for model, peer_model in MODELS:
            peers = contenders(peer_model, tweets, folder)
            connote("predict", "--model", model, "download it and fill the page cache")
            for name, texts in inputs.items():
                file = write_lines(folder / "texts.txt", texts)
                best, peer = max((peer_rates(peer_model, file, "--only", peer)[peer], peer) for peer in peers)
                for kernel in kernels:
                    arguments = ["predict", "--model", model, "-i", file, "-o", folder / "out.csv"]
                    seconds = connote(*arguments, instruction_set=kernel["set"]).seconds
                    rate, share = len(texts) / seconds, ""
                    if model == DISTILBERT and kernel["peak"]:
                        share = f"{int8_operations(texts, tokenizer) / seconds / (2 * kernel['peak']):.0%}"
                    cells = [model, f"{len(texts)} {name}", kernel["set"], f"{rate:.1f}", f"{best} ({peer})"]
                    print("|", " | ".join([*cells, f"{rate / best:.2f}", share]), "|", flush=True)


if __name__ == "__main__":
    main()
