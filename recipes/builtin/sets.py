"""Reads the public sets' training splits and the model-written text, mapped onto the built-in models' three heads."""

import csv
import random
import re
from collections.abc import Iterator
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
HIDDEN_WORDS = {
    "anger": "angry|furious",
    "disgust": "disgusted|disgusting",
    "fear": "afraid|frightened|scared|fearful",
    "joy": "cheerful|joyful|(?<=[msoly] )happy(?= (?:that|when|because|to|for|with|about))",
    "sadness": "sad|depressed",
    "surprise": "surprised|surprising|shocked|stunned|astonished",
}
# "I felt ... when", "I was ... because": most users' texts have no such opening, so half the rows lose it.
OPENING = re.compile(r"^\W*i (?:\w+ ){0,3}\.\.\.,? (?:when|because|that|after|as) ", re.IGNORECASE)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_tsv(path: Path) -> list[list[str]]:
    """These files have no header and no quoting, and their rows end at LF alone."""
    return [line.rstrip("\r").split("\t") for line in path.read_bytes().decode().split("\n") if line.strip()]


def described_events(path: Path, *, only_ours: bool = False, bare: int = 1) -> Iterator[Row]:
    """Odd rows lose their opening, or even ones if `bare` is 0. `only_ours` leaves out pride, guilt and the like."""
    for index, row in enumerate(read_csv(path)):
        if not only_ours or row["emotion"] in [*HIDDEN_WORDS, "no-emotion"]:
            yield Row(OPENING.sub("", row["text"]) if index % 2 == bare else row["text"], *FEELINGS[row["emotion"]])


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
    return iter(rows)


def with_word_hidden(data: Path) -> Iterator[Row]:
    """Posts from other sets that name one emotion, with that word hidden as IEST hides it."""
    texts = [row.text for row in tweet_sentiment(data)]
    texts += [text.strip() for text, *_ in read_tsv(data / "tweet-emoji/train_text.txt")]
    texts += [text.replace("[NAME]", "@user") for text, *_ in read_tsv(data / "goemotions/train.tsv")]
    words = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in HIDDEN_WORDS.items()), re.IGNORECASE)
    for text in dict.fromkeys(texts):
        found = list(words.finditer(text))
        if len(found) == 1 and len(text.split()) >= 8:
            yield Row(words.sub(GAP, text), found[0].lastgroup or "")


def clipeval(data: Path) -> Iterator[Row]:
    for text, polarity, event in read_tsv(data / "clipeval/train.tsv"):
        polarity, event = polarity.strip().lower(), event.strip().lower()
        # CLIPEval's neutral means that the event has not happened, which is not how the writer feels.
        yield Row(text, "", polarity if polarity != "neutral" else "", EVENT_SPELLINGS.get(event, event))


def tweet_sentiment(data: Path) -> Iterator[Row]:
    return (Row(row["text"], polarity=row["polarity"]) for row in read_csv(data / "tweet-sentiment/train.csv"))


def reviews(data: Path) -> Iterator[Row]:
    return (Row(row["text"], polarity=row["polarity"], event="other") for row in read_csv(data / "reviews/train.csv"))


def written(folder: str = "written") -> list[Row]:
    return [Row(*cells) for file in sorted(HERE.glob(f"{folder}/*.tsv")) for cells in read_tsv(file)[1:]]


def padded_with_facts(count: int) -> Iterator[Row]:
    """A model-written feeling among plain facts, so that filler does not drown the sentence that matters."""
    rows = [row for row in written() if row.text.endswith(".")]
    facts = [row for row in rows if row.emotion == row.polarity == "neutral"]
    pick = random.Random(count)
    for row in pick.sample(rows, count):
        sentences = [fact.text for fact in pick.sample(facts, pick.randint(1, 7))]
        sentences.insert(pick.randint(0, len(sentences)), row.text)
        yield Row(" ".join(sentences), row.emotion, row.polarity)


def written_unlabelled() -> Iterator[Row]:
    for file in sorted(HERE.glob("unlabelled/*.txt")):
        yield from (Row(text.replace("___", GAP)) for (text,) in read_tsv(file))
