"""The installed `connote` package, and a tiny base model to train on."""

from pathlib import Path

import connote
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def fast():
    return connote.load("fast")


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    recipe = (ROOT / "fixtures/saved/adapters.toml").read_text()
    path.write_text(recipe.replace("test/masked-lm", (ROOT / "fixtures/checkpoints/masked-lm").as_posix()))
    return path


@pytest.fixture(scope="session")
def rows():
    words = [("good", "bad")[n % 2] for n in range(60)]
    return {"text": [f"{word} {n}" for n, word in enumerate(words)], "mood": words}


@pytest.fixture(scope="session")
def trained(recipe, rows):
    return connote.train(rows, label="mood", recipe=recipe, progress=False)
