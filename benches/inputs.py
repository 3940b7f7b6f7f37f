"""Texts of every size and kind for the speed table, from splits that no speed was tuned on."""

import random
from pathlib import Path

from command import distinct_texts

LARGE = 100_000
# Where the Cyrillic, Greek, Devanagari and Chinese letters start.
SCRIPTS = [0x430, 0x3B1, 0x915, 0x4E00]


def posts(data: Path) -> list[str]:
    """Tweets and Reddit comments, shuffled, so that the first so many are a sample."""

    def column(name: str, at: int) -> list[str]:
        return [line.split("\t")[at] for line in (data / name).read_text().split("\n") if line]

    texts = column("tweet-emoji/test_text.txt", 0) + column("tweet-emoji/val_text.txt", 0)
    texts += column("goemotions/test.tsv", 0) + column("goemotions/dev.tsv", 0)
    texts += [text.replace("[#TRIGGERWORD#]", "like that") for text in column("iest/test-text-labels.csv", 1)]
    texts += distinct_texts(data / "tweet-sentiment/test.csv")
    texts = list(dict.fromkeys(" ".join(text.split()) for text in texts))
    random.Random(0).shuffle(texts)
    return texts[:LARGE]


def inputs(data: Path) -> dict[str, list[str]]:
    texts, draw = posts(data), random.Random(0)

    def with_emoji(text: str) -> str:
        return " ".join(word + chr(draw.randrange(0x1F600, 0x1F640)) for word in text.split()[:8])

    def in_another_script(text: str) -> str:
        first = draw.choice(SCRIPTS)
        return text.lower().translate({ord("a") + letter: first + letter for letter in range(26)})

    return {
        "one": [next(text for text in texts if len(text) == 80)],
        "100": texts[:100],
        "100,000": texts,
        "very short": list(dict.fromkeys(" ".join(text.split()[1:3]) or "ok" for text in texts)),
        "very long": [" ".join(texts[first : first + 100]) for first in range(0, len(texts), 100)],
        "emoji-heavy": [with_emoji(text) for text in texts],
        "non-Latin": [in_another_script(text) for text in texts],
    }
