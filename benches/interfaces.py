"""Each feature through each interface that offers it, as a function from texts to the seconds that they took."""

import http.client
import itertools
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import command
from quality import write

Job = Callable[[list[str]], float]

LABELS = ["praise", "complaint"]
# One epoch of `balanced` and of `fast`, so that a row is read once.
RECIPES = {
    "train": 'base = "FacebookAI/roberta-base"\nadapters = {}\n',
    "distill": 'base = "sentence-transformers/all-MiniLM-L6-v2"\ncloze = false\nwindow = 128\nbatch = 32\n',
}
MODELS = {"predict": [], "explain": [], "own labels": ["--labels", ",".join(LABELS)]}
OPTIONS = {
    "predict": "predict --any-language -o out.csv",
    "explain": "predict --any-language --explain -o out.csv",
    "own labels": "predict --any-language -o out.csv",
    "train": "train --label label -o model",
    "distill": "distill --teacher fast -o model",
    "augment": "augment --via de --keep-all -o out.csv",
    "embed": "embed --keep-repeats -o out.bin",
    "lm score": "lm score -o out.csv",
    "report": "report --by label -o out.html",
}


class Peer(NamedTuple):
    name: str
    job: Job
    # From files that are ready, and without Python's imports.
    loading: float = 0.0


def timed(work: Callable[[list[str]], object]) -> Job:
    def job(texts: list[str]) -> float:
        start = time.perf_counter()
        work(texts)
        return time.perf_counter() - start

    return job


def labels_for(texts: list[str]) -> list[str]:
    return list(itertools.islice(itertools.cycle(LABELS), len(texts)))


def command_line(feature: str, recipe: list[str]) -> Job:
    """The whole process, from loading the model to writing the output."""

    def job(texts: list[str]) -> float:
        predicted = {"pred_emotion": "joy", "pred_status": "ok"} if feature == "report" else {}
        rows = [
            {"text": text, "label": label, **predicted} for text, label in zip(texts, labels_for(texts), strict=True)
        ]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "in.csv"), rows)
            *options, output = OPTIONS[feature].split()
            options += [f"{folder}/{output}", "-i", f"{folder}/in.csv", *MODELS.get(feature, [])]
            return command.connote(*options, *(f"--recipe={name}" for name in recipe)).seconds

    return job


@contextmanager
def rust(feature: str, *recipe: str) -> Iterator[Job]:
    example = command.CONNOTE.parent / "examples/timed"
    with subprocess.Popen([example, feature, *recipe], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:

        def job(texts: list[str]) -> float:
            assert it.stdin and it.stdout
            print(json.dumps(texts), file=it.stdin, flush=True)
            return float(it.stdout.readline())

        yield job


def python(feature: str, recipe: list[str]) -> Job:
    import connote

    def train(texts: list[str]) -> object:
        rows = {"text": texts, "label": labels_for(texts)}
        return connote.train(rows, label="label", recipe=recipe[0], threads=2, progress=False)

    if feature == "train":
        return timed(train)
    model = connote.load(labels=LABELS if MODELS[feature] else None, any_language=True, threads=2)
    return timed(model.explain if feature == "explain" else model.predict)


@contextmanager
def server(feature: str) -> Iterator[Job]:
    """One client on loopback, with all the texts in one request."""
    limits = ["--max-texts=100000", "--max-body=100", "--max-wait=600", "--timeout=600"]
    serve = [str(command.CONNOTE), "serve", "--port=0", "--threads=2", "--any-language", *limits, *MODELS[feature]]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        address = next(found for line in process.stderr or [] for found in re.findall(r"http://(\S+)", line))
        connection = http.client.HTTPConnection(address)

        def ask(texts: list[str]) -> None:
            body = json.dumps({"texts": texts, "explain": feature == "explain"}, ensure_ascii=False).encode()
            connection.request("POST", "/v1/predict", body, {"Content-Type": "application/json"})
            assert len(json.load(connection.getresponse())["predictions"]) == len(texts)

        def job(texts: list[str]) -> float:
            # The server closes a connection that has been idle.
            connection.close()
            connection.connect()
            return timed(ask)(texts)

        try:
            yield job
        finally:
            process.terminate()


@contextmanager
def interfaces(feature: str) -> Iterator[dict[str, Job]]:
    with ExitStack() as stack:
        recipe = []
        if feature in RECIPES:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "recipe.toml")
            path.write_text(RECIPES[feature] + "epochs = 1\ndev_share = 0\nlearning_rate = 1e-4\n")
            recipe.append(str(path))
        jobs = {} if feature == "report" else {"Rust": stack.enter_context(rust(feature, *recipe))}
        jobs["Command"] = command_line(feature, recipe)
        if feature in [*MODELS, "train"]:
            jobs["Python"] = python(feature, recipe)
        if feature in MODELS:
            jobs["HTTP"] = stack.enter_context(server(feature))
        yield jobs
