"""The server, as other people's tools use it."""

import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError


def test_hugging_faces_client_works_unchanged(serve):
    url = serve("--head=polarity", "--api-key=sesame")
    scores = InferenceClient(url, token="sesame").text_classification("I love it", top_k=2)
    assert len(scores) == 2 and scores[0].label == "positive" and scores[0].score > scores[1].score
    # It takes the first item of whatever comes back, here as from text-embeddings-inference itself.
    assert InferenceClient(f"{url}/predict", token="sesame").text_classification("I love it") == scores[0]
    with pytest.raises(HfHubHTTPError, match="API key"):
        InferenceClient(url, token="wrong").text_classification("I love it")


def test_schemathesis_finds_no_departure_from_the_schema(serve, tmp_path):
    # A blank text or a sentence pair fits the schema, and /predict refuses both as text-embeddings-inference does.
    settings = 'include-path = ["/predict", "/"]\nchecks.positive_data_acceptance.expected-statuses = [200, 422]'
    (tmp_path / "schemathesis.toml").write_text(f"[[operations]]\n{settings}\n")
    options = ["--checks=all", "--seed=1", "--max-examples=100", "--header=Authorization: Bearer sesame"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{serve('--api-key=sesame')}/openapi.json"]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "Tested: 8" in run.stdout
