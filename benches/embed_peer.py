"""`connote embed` against gensim on the same words and settings: speed, and how useful the vectors are.

    python benches/embed_peer.py DATA_DIR

The corpus is the training tweets of the sentiment and emoji sets. The vectors are judged by a logistic regression on
the mean of a tweet's, trained on four fifths of the sentiment tweets and scored on the rest.
"""

import re
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from command import connote, read_rows, write_lines
from gensim.models import FastText, KeyedVectors, Word2Vec
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

DIMENSIONS = 300


def words(text: str) -> str:
    return " ".join(re.findall(r"[a-z]+", text.lower())) or "none"


def accuracy(vectors: Any, texts: list[str], labels: list[str]) -> float:
    known = ([word for word in text.split() if word in vectors.key_to_index] or ["the"] for text in texts)
    means = scale(np.array([vectors.get_mean_vector(words) for words in known], dtype=float))
    train, scored = np.arange(len(texts)) % 5 > 0, np.arange(len(texts)) % 5 == 0
    model = LogisticRegression(max_iter=300).fit(means[train], np.array(labels)[train])
    return float(model.score(means[scored], np.array(labels)[scored]))


def main() -> None:
    # The regression is stopped early, alike on both sides.
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = Path(sys.argv[1])
    rows = read_rows(data / "tweet-sentiment/train.csv")
    texts, labels = [words(row["text"]) for row in rows], [row["polarity"] for row in rows]
    corpus = texts + [words(line) for line in (data / "tweet-emoji/train_text.txt").read_text().split("\n")]
    with tempfile.TemporaryDirectory() as folder:
        source, saved = write_lines(Path(folder, "corpus.txt"), corpus), Path(folder, "vectors.bin")
        for options, kind in [([], Word2Vec), (["--skip-gram"], Word2Vec), (["--fasttext"], FastText)]:
            run = connote("embed", "-i", source, "-o", saved, "--keep-repeats", f"--dimensions={DIMENSIONS}", *options)
            ours = float(re.findall(r"at (\d+) words a second", run.notes)[0])
            peer = kind(vector_size=DIMENSIONS, sg=int("--skip-gram" in options), workers=2)
            peer.build_vocab(corpus_file=str(source))
            start = time.perf_counter()
            read = peer.train(corpus_file=str(source), total_words=peer.corpus_total_words, epochs=peer.epochs)[1]
            theirs = read / (time.perf_counter() - start)
            scores = [
                accuracy(it, texts, labels) for it in [KeyedVectors.load_word2vec_format(saved, binary=True), peer.wv]
            ]
            print(
                f"{options}: {ours:.0f} words a second against {theirs:.0f}, {ours / theirs:.2f}x; accuracy {scores}",
                flush=True,
            )


if __name__ == "__main__":
    main()
