"""ONNX Runtime in int8 behind FastAPI, on an encoder the size of `fast`: the yardstick for `connote serve`.

    python benches/peer_server.py PORT

`/pooled` runs requests on FastAPI's thread pool, with one thread each. `/inline` runs them in turn, with two.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from runtimes import Forward, export, ort_int8
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BASE = "sentence-transformers/all-MiniLM-L6-v2"


class Request(BaseModel):
    texts: list[str]


def main() -> None:
    tokenizer, app = AutoTokenizer.from_pretrained(BASE), FastAPI()
    model = AutoModelForSequenceClassification.from_pretrained(BASE, num_labels=19, attn_implementation="eager").eval()
    with tempfile.TemporaryDirectory() as folder:
        onnx = export(model, tokenizer, Path(folder))
        on_one, on_two = (ort_int8(model, onnx, threads) for threads in (1, 2))

    def answer(forward: Forward, request: Request) -> Any:
        return forward(tokenizer(request.texts, return_tensors="np"))[0].tolist()

    def pooled(request: Request) -> list[list[float]]:
        return list(answer(on_one, request))

    async def inline(request: Request) -> list[list[float]]:
        return list(answer(on_two, request))

    app.post("/pooled")(pooled)
    app.post("/inline")(inline)
    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning")


if __name__ == "__main__":
    main()
