"""Writes the built-in models' training data, as one CSV file for each set.

    python3 recipes/builtin/prepare.py DATA_DIR OUT_DIR

Each model is trained in two passes. OUT_DIR/first and OUT_DIR/second each have `both`, the rows that `best` and `fast`
learn from, and `student`, further texts for `fast`. A cell is blank where a set does not say what the label is.
OUT_DIR/dev.csv calibrates the second pass, and is in neither. Only training splits are read.
"""

import csv
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import sets
from sets import GAP, Row

Sets = dict[str, Iterable[Row]]
PRONOUNS = {"he": "she", "she": "he", "him": "her", "his": "her", "himself": "herself", "herself": "himself"}
WORD = re.compile(r"\w+(?=( \w+)?)")
AFTER_AN_OBJECT = re.compile(r" (?:an?|the|to|and|in|on|at|for|about|that|but|with|up|out|off|as|i|she|when|because)$")


def at_most(limit: int, rows: Iterable[Row], head: str) -> list[Row]:
    """Of each of a head's labels."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[getattr(row, head)].append(row)
    return [row for group in groups.values() for row in random.Random(0).sample(group, min(limit, len(group)))]


class Pool:
    """Rows that are each given out once."""

    def __init__(self, rows: Iterable[Row], head: str, used: Iterable[Row] = ()) -> None:
        self.rows, self.head, self.used = list(rows), head, {row.text for row in used}

    def take(self, per_label: int) -> list[Row]:
        taken = at_most(per_label, (row for row in self.rows if row.text not in self.used), self.head)
        self.used.update(row.text for row in taken)
        return taken


def some_in_lower_case(rows: Iterable[Row]) -> Iterator[Row]:
    """Capitals must not tell RoBERTa which set a text is from."""
    for index, row in enumerate(rows):
        yield row._replace(text=GAP.join(map(str.lower, row.text.split(GAP)))) if index % 7 == 0 else row


def other_gender(rows: Iterable[Row]) -> Iterator[Row]:
    def swap(word: re.Match[str]) -> str:
        her = "his" if word[1] and not AFTER_AN_OBJECT.match(word[1].lower()) else "him"
        new = {**PRONOUNS, "her": her}.get(word[0].lower())
        return word[0] if new is None else new.title() if word[0].istitle() else new

    return (row._replace(text=WORD.sub(swap, row.text)) for row in rows)


def first_pass(data: Path) -> tuple[Sets, Sets]:
    both: Sets = {
        # The only public set with events is small, so it is read twice.
        "clipeval": [*sets.clipeval(data), *sets.clipeval(data)],
        "crowd-envent": sets.described_events(data / "crowd-envent/train.csv"),
        "enisear": sets.described_events(data / "enisear/all.csv"),
        "goemotions": at_most(250, sets.goemotions(data), "emotion"),
        "iest": sets.iest(data),
        "padded": sets.padded_with_facts(250),
        "reviews": sets.reviews(data),
        "tweet-sentiment": at_most(1400, sets.tweet_sentiment(data), "polarity"),
        "written": sets.written(),
    }
    return both, {
        "padded": sets.padded_with_facts(300),
        "tweet-sentiment": at_most(1100, sets.tweet_sentiment(data), "polarity"),
        "written": sets.written_unlabelled(),
    }


def second_pass(data: Path, both: Sets, student: Sets) -> tuple[Sets, Sets, list[Row]]:
    """It favours described events with the seven labels in equal shares, and posts that the first pass did not have."""
    tweets = Pool(sets.tweet_sentiment(data), "polarity", [*both["tweet-sentiment"], *student["tweet-sentiment"]])
    comments = Pool(sets.goemotions(data), "emotion", both["goemotions"])
    hidden, iest = Pool(sets.with_word_hidden(data), "emotion"), Pool(sets.iest(data), "emotion")
    written, reviews = Pool(sets.written(), "emotion"), Pool(sets.reviews(data), "polarity")
    dev = [*tweets.take(200), *comments.take(25), *hidden.take(45)]
    events = data / "crowd-envent/train.csv"
    both = {
        # Its quotation marks come from news reports, and go with bad news.
        "clipeval": other_gender(row._replace(text=row.text.replace('"', "")) for row in sets.clipeval(data)),
        "crowd-envent": sets.described_events(events, only_ours=True),
        "crowd-envent-varied": other_gender(sets.described_events(events, only_ours=True, bare=0)),
        "enisear": sets.described_events(data / "enisear/all.csv", only_ours=True, bare=0),
        "goemotions": comments.take(40),
        "hidden": hidden.take(120),
        "iest": iest.take(380),
        "padded": sets.padded_with_facts(60),
        "reviews": reviews.take(120),
        "tweet-sentiment": tweets.take(1200),
        "written": other_gender(written.take(190)),
    }
    student = {
        "goemotions": comments.take(60),
        "hidden": hidden.take(300),
        "iest": iest.take(2000),
        "padded": sets.padded_with_facts(150),
        "reviews": reviews.take(300),
        "tweet-sentiment": tweets.take(1200),
        "written": [*written.take(2000), *sets.written("written/student")],
    }
    return both, student, dev


def write(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Row._fields, *rows])


def main() -> None:
    data, out = map(Path, sys.argv[1:])
    first = first_pass(data)
    *second, dev = second_pass(data, *first)
    write(out / "dev.csv", dev)
    for folder, (both, student) in [(out / "first", first), (out / "second", second)]:
        for name, rows in both.items():
            write(folder / f"both/{name}.csv", some_in_lower_case(rows))
        for name, rows in student.items():
            write(folder / f"student/{name}.csv", rows)


if __name__ == "__main__":
    main()
