"""Training speed of one mini-ASC module, in connote and as the same network in PyTorch, on IEST's trial tweets.

python benches/mini_asc_peer.py DATA_DIR
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import torch
from command import ROOT, connote
from quality import iest, write
from torch import nn

ROWS, WIDTH, SIZE, BATCH = 1280, 300, 128, 32


class MiniAsc(nn.Module):
    """On padded batches, which is PyTorch's faster way here, though the LSTM then reads padding."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(WIDTH + 1, SIZE, bidirectional=True)
        self.filters = nn.ModuleList(nn.Conv1d(2 * SIZE, SIZE, width) for width in range(1, 7))
        self.dense, self.output, self.dropout = nn.Linear(6 * SIZE, 32), nn.Linear(32 + 6 * SIZE, 6), nn.Dropout(0.5)

    def forward(self, texts: list[torch.Tensor]) -> torch.Tensor:
        states = self.dropout(self.lstm(nn.utils.rnn.pad_sequence(texts))[0]).permute(1, 2, 0)
        peaks = [convolve(nn.functional.pad(states, (0, extra))).amax(2) for extra, convolve in enumerate(self.filters)]
        pooled = self.dropout(torch.cat(peaks, 1).relu())
        return self.output(torch.cat([self.dropout(self.dense(pooled).tanh()), pooled], 1))


def pytorch_rate(lengths: list[int]) -> float:
    network, texts = MiniAsc(), [torch.randn(length, WIDTH + 1) for length in lengths]
    optimiser, start = torch.optim.Adam(network.parameters(), fused=True), 0.0
    for first in range(0, len(texts), BATCH):
        # The first steps warm up.
        start = time.perf_counter() if first == 4 * BATCH else start
        scores = network(texts[first : first + BATCH])
        optimiser.zero_grad()
        nn.functional.cross_entropy(scores, torch.randint(6, (len(scores),))).backward()
        optimiser.step()
    return (len(texts) - 4 * BATCH) / (time.perf_counter() - start)


def main() -> None:
    torch.set_num_threads(2)
    tweets = (iest(Path(sys.argv[1]), "train", 0) or [])[:ROWS]
    rows = [row | {"text": " ".join(re.findall(r"[a-z]+", row["text"].lower()))} for row in tweets]
    with tempfile.TemporaryDirectory() as folder:
        source, vectors, recipe = write(Path(folder, "rows.csv"), rows), Path(folder, "v.bin"), Path(folder, "r.toml")
        settings = re.sub(
            r"epochs = \d+\nmin_steps = \d+", "epochs = 1\ndev_share = 0", (ROOT / "recipes/mini-asc.toml").read_text()
        )
        recipe.write_text(settings)
        connote("embed", "-i", source, "-o", vectors, f"--dimensions={WIDTH}")
        options = ["--label=emotion", "--recipe", recipe, "--base", vectors, "-o", Path(folder, "model")]
        ours = float(re.findall(r"trained at ([\d.]+)", connote("train", "-i", source, *options).notes)[0])
    theirs = pytorch_rate([len(row["text"].split()) for row in rows])
    print(f"{ours:.0f} examples a second against PyTorch's {theirs:.0f}: {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
