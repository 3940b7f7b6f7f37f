"""Writes the built-in models' training data, as one CSV file for each set.

    python3 recipes/builtin/prepare.py DATA_DIR OUT_DIR

OUT_DIR/labelled has the sets mapped onto the three heads, with a cell left blank where a set does not say what the
label is. OUT_DIR/unlabelled has further texts for distillation. Only training splits are read.
"""

import csv
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

GAP = "[#TRIGGERWORD#]"
HERE = Path(__file__).parent


class Row(NamedTuple):
    text: str
    emotion: str = ""
    polarity: str = ""
    event: str = ""


# A set's own emotion, as (emotion, polarity). Those that are none of the seven still have a polarity.
FEELINGS = {
    **dict.fromkeys(["anger", "annoyance"], ("anger", "negative")),
    "disgust": ("disgust", "negative"),
    **dict.fromkeys(["fear", "nervousness"], ("fear", "negative")),
    **dict.fromkeys(["sad", "sadness", "grief", "disappointment"], ("sadness", "negative")),
    **dict.fromkeys(["joy", "pride", "relief", "excitement", "love", "gratitude", "admiration"], ("joy", "positive")),
    "surprise": ("surprise", ""),
    "no-emotion": ("neutral", "neutral"),
    # GoEmotions' neutral is also given to calm praise and blame.
    "neutral": ("neutral", ""),
    **dict.fromkeys(["guilt", "shame", "boredom", "embarrassment"], ("", "negative")),
    "trust": ("", "positive"),
}
EVENT_SPELLINGS = {
    "(fear_of)_physical_pain": "physical_pain",
    "persona_care": "personal_care",
    "ooutdoor_activity": "outdoor_activity",
}
# "I felt ... when", "I was ... because": most users' texts have no such opening, so half the rows lose it.
OPENING = re.compile(r"^\W*i (?:\w+ ){0,3}\.\.\.,? (?:when|because|that|after|as) ", re.IGNORECASE)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_tsv(path: Path) -> list[list[str]]:
    """These files have no header and no quoting, and their rows end at LF alone."""
    return [line.rstrip("\r").split("\t") for line in path.read_bytes().decode().split("\n") if line.strip()]


def at_most(limit: int, rows: Iterable[Row], key: Callable[[Row], str]) -> Iterator[Row]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    for group in groups.values():
        yield from random.Random(0).sample(group, min(limit, len(group)))


def described_events(path: Path) -> Iterator[Row]:
    for index, row in enumerate(read_csv(path)):
        text = OPENING.sub("", row["text"]) if index % 2 else row["text"]
        yield Row(text, *FEELINGS[row["emotion"]])


def iest(data: Path) -> Iterator[Row]:
    tweets, labels = read_tsv(data / "iest/trial-v3.csv"), read_tsv(data / "iest/trial-v3.labels")
    for (_, text), (label,) in zip(tweets, labels, strict=True):
        # "unhappy" was masked as un+gap and labelled joy. A hidden word tells no polarity: "don't be afraid".
        if f"un{GAP}".lower() not in text.lower():
            yield Row(text, FEELINGS[label][0])


def goemotions(data: Path) -> Iterator[Row]:
    names = (data / "goemotions/labels.txt").read_text().split()
    rows = []
    for text, ids, _ in read_tsv(data / "goemotions/train.tsv"):
        feelings = {FEELINGS.get(names[int(index)]) for index in ids.split(",")}
        if len(feelings) == 1 and (feeling := feelings.pop()):
            rows.append(Row(text.replace("[NAME]", "@user"), *feeling))
    return at_most(250, rows, lambda row: row.emotion)


def clipeval(data: Path) -> Iterator[Row]:
    for text, polarity, event in read_tsv(data / "clipeval/train.tsv"):
        polarity, event = polarity.strip().lower(), event.strip().lower()
        # CLIPEval's neutral means that the event has not happened, which is not how the writer feels.
        yield Row(text, "", polarity if polarity != "neutral" else "", EVENT_SPELLINGS.get(event, event))


def tweet_sentiment(data: Path, per_label: int) -> Iterator[Row]:
    rows = (Row(row["text"], polarity=row["polarity"]) for row in read_csv(data / "tweet-sentiment/train.csv"))
    return at_most(per_label, rows, lambda row: row.polarity)


def reviews(data: Path) -> Iterator[Row]:
    return (Row(row["text"], polarity=row["polarity"], event="other") for row in read_csv(data / "reviews/train.csv"))


def written() -> list[Row]:
    return [Row(*cells) for file in sorted(HERE.glob("written/*.tsv")) for cells in read_tsv(file)[1:]]


def padded_with_facts(count: int) -> Iterator[Row]:
    """A model-written feeling among plain facts, so that filler does not drown the sentence that matters."""
    rows = [row for row in written() if row.text.endswith(".")]
    facts = [row for row in rows if row.emotion == row.polarity == "neutral"]
    pick = random.Random(count)
    for row in pick.sample(rows, count):
        sentences = [fact.text for fact in pick.sample(facts, pick.randint(1, 7))]
        sentences.insert(pick.randint(0, len(sentences)), row.text)
        yield Row(" ".join(sentences), row.emotion, row.polarity)


def some_in_lower_case(rows: Iterable[Row]) -> Iterator[Row]:
    """Capitals must not tell RoBERTa which set a text is from."""
    for index, row in enumerate(rows):
        yield row._replace(text=GAP.join(map(str.lower, row.text.split(GAP)))) if index % 7 == 0 else row


def written_unlabelled() -> Iterator[Row]:
    for file in sorted(HERE.glob("unlabelled/*.txt")):
        yield from (Row(text.replace("___", GAP)) for (text,) in read_tsv(file))


def main() -> None:
    data, out = map(Path, sys.argv[1:])
    labelled = {
        # The only public set with events is small, so it is read twice.
        "clipeval": [*clipeval(data), *clipeval(data)],
        "crowd-envent": described_events(data / "crowd-envent/train.csv"),
        "enisear": described_events(data / "enisear/all.csv"),
        "goemotions": goemotions(data),
        "iest": iest(data),
        "padded": padded_with_facts(250),
        "reviews": reviews(data),
        "tweet-sentiment": tweet_sentiment(data, 1400),
        "written": written(),
    }
    unlabelled = {
        "padded": padded_with_facts(300),
        "tweet-sentiment": tweet_sentiment(data, 1100),
        "written": written_unlabelled(),
    }
    sets = {f"labelled/{name}": some_in_lower_case(rows) for name, rows in labelled.items()}
    for name, rows in (sets | {f"unlabelled/{name}": iter(rows) for name, rows in unlabelled.items()}).items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with (out / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([Row._fields, *rows])


if __name__ == "__main__":
    main()
