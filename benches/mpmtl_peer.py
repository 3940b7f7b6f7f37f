"""Training speed of the message-passing paper's models, in connote and as the same networks in PyTorch.

    python benches/mpmtl_peer.py CLIPEVAL_DIR

Both have their word vectors already. PyTorch is timed on packed and on padded batches, and the faster counts, although
the padded one lets the backward LSTM read padding.
"""

import random
import re
import sys
import tempfile
import time
from pathlib import Path

import torch
from command import ROOT, connote
from quality import clipeval, write
from torch import nn
from torch.nn.utils import rnn

EPOCHS = 3
OUTPUTS = [8, 3]


class SentenceEncoder(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, hidden, bidirectional=True)
        self.w1, self.w2 = nn.Linear(2 * hidden, hidden, bias=False), nn.Linear(hidden, 1, bias=False)

    def forward(self, texts: list[torch.Tensor], packed: bool) -> torch.Tensor:
        if packed:
            states = rnn.pad_packed_sequence(self.lstm(rnn.pack_sequence(texts, enforce_sorted=False))[0])[0]
        else:
            states = self.lstm(rnn.pad_sequence(texts))[0]
        is_padding = torch.arange(len(states))[:, None, None] >= torch.tensor([len(text) for text in texts])[:, None]
        return (self.w2(self.w1(states).tanh()).masked_fill(is_padding, -torch.inf).softmax(0) * states).sum(0)


class Mpmtl(nn.Module):
    def __init__(self, design: str, steps: int, width: int = 768, hidden: int = 100, dense: int = 100) -> None:
        super().__init__()
        self.design, self.steps = design, steps
        self.encoders = nn.ModuleList(SentenceEncoder(width, hidden) for _ in range(1 if design == "mtl" else 2))
        heard = [sum(OUTPUTS)] * 2 if steps > 1 else [0, OUTPUTS[0] if design == "pipeline" else 0]
        self.tasks = nn.ModuleList(
            nn.Sequential(nn.Linear(2 * hidden + extra, dense), nn.ReLU(), nn.Dropout(0.6), nn.Linear(dense, outputs))
            for extra, outputs in zip(heard, OUTPUTS, strict=True)
        )

    def forward(self, texts: list[torch.Tensor], packed: bool = True) -> list[torch.Tensor]:
        vectors = [encoder(texts, packed) for encoder in self.encoders]
        if self.design != "mtl":
            event = self.tasks[0](vectors[0])
            told = [nn.functional.one_hot(event.argmax(1), OUTPUTS[0])] if self.design == "pipeline" else []
            return [event, self.tasks[1](torch.cat([vectors[1], *told], 1))]
        scores = [torch.zeros(len(texts), outputs) for outputs in OUTPUTS if self.steps > 1]
        for _ in range(self.steps):
            scores = [task(torch.cat([vectors[0], *scores], 1)) for task in self.tasks]
        return scores


def pytorch_rate(network: Mpmtl, lengths: list[int], packed: bool) -> float:
    texts = [torch.randn(length, 768) for length in lengths]
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    for _ in range(2):  # The first epoch warms up.
        random.shuffle(texts)
        start = time.perf_counter()
        for first in range(0, len(texts), 16):
            scores = network(texts[first : first + 16], packed)
            optimiser.zero_grad()
            event, polarity = (nn.functional.cross_entropy(x, torch.randint(3, (len(x),))) for x in scores)
            (event + polarity).backward()
            optimiser.step()
    return len(texts) / (time.perf_counter() - start)


def main() -> None:
    torch.set_num_threads(2)
    rows = (clipeval(Path(sys.argv[1]).parent, "train", 0) or [])[::2]
    lengths = [len(re.findall(r"\w+|\S", row["text"])) for row in rows]
    for name, design, steps in [("attlstm", "attlstm", 1), ("mtl", "mtl", 1), ("mpmtl", "mtl", 4)]:
        with tempfile.TemporaryDirectory() as folder:
            recipe = Path(folder, "recipe.toml")
            settings = (ROOT / f"recipes/{name}.toml").read_text()
            recipe.write_text(re.sub(r"epochs = \d+", f"epochs = {EPOCHS}\ndev_share = 0", settings))
            options = ["--label=event", "--label=polarity", "--recipe", recipe, "-o", Path(folder, "model")]
            notes = connote("train", "-i", write(Path(folder, "rows.csv"), rows), *options).notes
        ours = float(re.findall(r"trained at ([\d.]+)", notes)[0])
        packed, padded = (pytorch_rate(Mpmtl(design, steps), lengths, packed) for packed in [True, False])
        peer = f"PyTorch {packed:.0f} packed and {padded:.0f} padded"
        print(f"{name}: {ours:.0f} examples a second, {peer}: {ours / max(packed, padded):.2f}x", flush=True)


if __name__ == "__main__":
    main()
