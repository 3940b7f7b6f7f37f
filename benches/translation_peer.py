"""`connote augment` against transformers' greedy decoding of flan-t5-base: the same round trips, and their speed.

python benches/translation_peer.py CLIPEVAL_DIR [SENTENCES]
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from command import connote, read_rows
from quality import clipeval, write

MODEL = "google/flan-t5-base"
BATCH = 32


def translate(model: Any, tokenizer: Any, texts: list[str], source: str, target: str) -> list[str]:
    """In batches of like length. As in connote, an answer has at most twice its prompt's tokens."""
    order, answers = sorted(range(len(texts)), key=lambda at: len(texts[at])), {}
    for first in range(0, len(texts), BATCH):
        batch = order[first : first + BATCH]
        prompts = [f"translate {source} to {target}: {texts[at]}" for at in batch]
        inputs = tokenizer(prompts, padding=True, return_tensors="pt", return_token_type_ids=False)
        limits = (2 * inputs["attention_mask"].sum(1)).clamp(max=512).tolist()
        outputs = model.generate(**inputs, max_new_tokens=max(limits), do_sample=False, num_beams=1)
        for at, ids, limit in zip(batch, outputs, limits, strict=True):
            answers[at] = " ".join(tokenizer.decode(ids[1 : limit + 1], skip_special_tokens=True).split())
    return [answers[at] for at in range(len(texts))]


def main() -> None:
    torch.set_num_threads(2)
    rows = clipeval(Path(sys.argv[1]).parent, "train", 0) or []
    rows = rows[:: len(rows) // int(sys.argv[2] if sys.argv[2:] else 64)]
    start = time.perf_counter()
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    german = translate(model, tokenizer, [" ".join(row["text"].split()) for row in rows], "English", "German")
    theirs = translate(model, tokenizer, german, "German", "English")
    seconds = time.perf_counter() - start
    print(f"transformers: {len(rows)} round trips in {seconds:.1f} s, loading included", flush=True)
    for options in [["--f32"], []]:
        with tempfile.TemporaryDirectory() as folder:
            files = ["-i", write(Path(folder, "in.csv"), rows), "-o", Path(folder, "out.csv")]
            run = connote("augment", *files, "--via=de", "--keep-all", *options)
            ours = [row["text_paraphrase_via_de"] for row in read_rows(Path(folder, "out.csv"))]
        same = sum(a == b for a, b in zip(ours, theirs, strict=True))
        print(f"connote {options}: {same} the same, in {run.seconds:.1f} s: {seconds / run.seconds:.2f}x", flush=True)


if __name__ == "__main__":
    main()
