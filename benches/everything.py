"""Texts a second of every feature, through every interface, on every kind of input, beside the fastest peer.

    cargo build --release --bins --examples && pip install .
    python benches/everything.py DATA_DIR [--seconds 60] [--only FEATURE...] [--inputs KIND...] [--no-peers]

A cell takes as many of its input's texts as fit in about that many seconds.
"""

import argparse
import contextlib
import functools
import os
import statistics
import subprocess
import sys
from pathlib import Path

from inputs import inputs
from interfaces import OPTIONS, Job, Peer, interfaces, timed

COLUMNS = ["Command", "Rust", "Python", "HTTP"]
# Inputs that a feature refuses, or that are no use of it.
LEFT_OUT = {
    "train": ["one", "very long"],
    "distill": ["one", "very long", "non-Latin"],
    "augment": ["very long"],
    "embed": ["one"],
    "lm score": ["very long"],
}
# Features whose every call loads a model. Elsewhere only the command line's does.
LOADING = ["train", "distill", "augment"]
FEWEST = {"train": 32, "distill": 64, "augment": 32, "embed": 100}


def fitting(job: Job, texts: list[str], fewest: int, seconds: float) -> tuple[list[str], float]:
    """As many of `texts` as take `job` about that long, and how long they took."""
    count = min(fewest, len(texts))
    while (taken := settled(job, texts[:count])) < seconds / 2 and count < len(texts):
        count = int(count * min(16, seconds / taken))
    return texts[:count], taken


def settled(job: Job, texts: list[str]) -> float:
    """The median of several runs, if one is too short to trust."""
    times = [job(texts)]
    while sum(times) < 1 and len(times) < 50:
        times.append(job(texts))
    return statistics.median(times)


def figure(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,g}"


@functools.cache
def starting() -> float:
    """What a peer would pay to be a command, even with nothing to import."""
    return settled(timed(lambda _: subprocess.run([sys.executable, "-c", ""], check=True)), [])


def against(rivals: list[Peer], times: dict[str, float], texts: list[str], feature: str, seconds: float) -> list[str]:
    """The fastest peer, and connote's lead over the peers through its worst interface."""
    calls, commands = [], []
    for peer in rivals:
        some, taken = fitting(peer.job, texts, FEWEST.get(feature, 1), seconds)
        taken *= len(texts) / len(some)
        calls.append((taken + peer.loading * (feature in LOADING), peer.name))
        commands.append(starting() + peer.loading + taken)
    theirs, name = min(calls)
    least = min((min(commands) if interface == "Command" else theirs) / ours for interface, ours in times.items())
    return [f"{figure(len(texts) / theirs)} ({name})", f"{least:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--only", nargs="+", choices=OPTIONS, default=list(OPTIONS))
    parser.add_argument("--inputs", nargs="+")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    kinds = inputs(args.data)
    header = ["Feature", "Input", "Texts", *COLUMNS, "Growth", "Fastest peer", "Least ratio"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for feature in args.only:
        rivals, fewest = [], FEWEST.get(feature, 1)
        if not args.no_peers:
            from peers import peers

            with contextlib.redirect_stdout(sys.stderr):
                rivals = peers(feature, kinds["100"])
            # connote waits for its output to reach the disk, and must not wait for the conversions too.
            os.sync()
        with interfaces(feature) as jobs:
            (lead_name, lead), *others = jobs.items()
            # A first use rounds a hub model, as the peers' first converts it.
            lead(kinds["100"][:fewest])
            for kind in (kind for kind in args.inputs or kinds if kind not in LEFT_OUT.get(feature, [])):
                texts, taken = fitting(lead, kinds[kind], fewest, args.seconds)
                times = {lead_name: taken} | {name: settled(job, texts) for name, job in others}
                cells = [feature, kind, f"{len(texts):,}"]
                cells += [figure(len(texts) / times[name]) if name in times else "" for name in COLUMNS]
                # What a text costs among them all, over what it costs among a quarter of them.
                quarter = texts[: len(texts) // 4] if kind == "100,000" and len(texts) >= 4 * fewest else []
                cells.append(f"{taken / len(texts) / settled(lead, quarter) * len(quarter):.2f}" if quarter else "")
                cells += against(rivals, times, texts, feature, args.seconds) if rivals else []
                print("|", " | ".join([*cells, "", ""][: len(header)]), "|", flush=True)


if __name__ == "__main__":
    main()
