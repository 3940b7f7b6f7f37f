"""`connote lm score` against transformers on the same decoder: agreement in f32, and speed on IEST's trial tweets.

python benches/lm_peer.py DATA_DIR [MODEL] [TWEETS]
"""

import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from command import connote
from quality import iest, write

GAP = "[#TRIGGERWORD#]"


def log_probabilities(model: Any, texts: list[list[int]]) -> list[float]:
    """Of each text after the start token, in one padded batch."""
    rows = [torch.tensor([model.config.bos_token_id, *ids]) for ids in texts]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    with torch.inference_mode():
        scores = model(ids[:, :-1]).logits.float().log_softmax(2).gather(2, ids[:, 1:, None])
    return [float(row[: len(text)].sum()) for row, text in zip(scores, texts, strict=True)]


def main() -> None:
    torch.set_num_threads(2)
    name = sys.argv[2] if sys.argv[2:] else "HuggingFaceTB/SmolLM2-135M"
    texts = [row["text"] for row in iest(Path(sys.argv[1]), "train", 0) or []][: int((sys.argv[3:] or ["16"])[0])]
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder, "texts.csv"), [{"text": text} for text in texts])
        runs = [connote("lm", "score", "-i", source, "-m", name, *options) for options in [[], ["--f32"]]]
    rounded, exact = (run.rows for run in runs)
    words = [column.removeprefix("lm_shifted_") for column in exact[0] if column.startswith("lm_shifted_")]
    rate = float(re.findall(r"at ([\d.]+) a second", runs[0].notes)[0])
    same = sum(a["lm_label"] == b["lm_label"] for a, b in zip(rounded, exact, strict=True))
    print(f"connote: {rate:.2f} tweets a second; int8 gives the label of f32 for {same} of {len(texts)}", flush=True)

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for precision in [torch.float32, torch.bfloat16]:
        model, gaps = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=precision), []
        start = time.perf_counter()
        for text, ours in zip(texts, exact, strict=True):
            versions = tokenizer([text.replace(GAP, word) for word in words], add_special_tokens=False)["input_ids"]
            for word, theirs in zip(words, log_probabilities(model, versions), strict=True):
                gaps.append(abs(float(ours["lm_complexity"]) + float(ours[f"lm_shifted_{word}"]) - theirs))
            # A CPU that emulates bf16 would take hours.
            if time.perf_counter() - start > 40:
                break
        peer = len(gaps) / len(words) / (time.perf_counter() - start)
        print(f"{precision}: {peer:.3f} a second, so {rate / peer:.1f}x; at most {max(gaps):.1e} from connote's f32")


if __name__ == "__main__":
    main()
