"""What else one could use for each feature, on the same weights where there are any.

Conversions are kept in `target/peers` and are not timed. Tokenising is.
"""

import functools
import re
import time
import unicodedata
from collections.abc import Callable
from typing import Any

import ctranslate2
import runtimes
import torch
import train_speed
from command import ROOT
from gensim.models import Word2Vec
from interfaces import Job, Peer, labels_for, timed
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MINILM, LARGE = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-large"
TRANSLATOR, DECODER = "google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M"
WORDS = 44
EMOJI = re.compile("[\U0001f300-\U0001faff]")
KEPT = ROOT / "target/peers"


def loaded(name: str, model: str, load: Callable[[Any], Job]) -> Peer:
    """`load` is given the model's tokenizer. Its first call converts the model."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    load(tokenizer)
    json, start = tokenizer.backend_tokenizer.to_str(), time.perf_counter()
    job, _ = load(tokenizer), Tokenizer.from_str(json)
    return Peer(name, job, time.perf_counter() - start)


def spelt(model: str, texts: list[str]) -> list[str]:
    """Like connote, a peer reads an emoji as its name where the vocabulary has none: MiniLM's would make one unknown
    token of it and the word that it touches."""
    name = functools.partial(EMOJI.sub, lambda it: f" {unicodedata.name(it[0], '').lower()} ")
    return list(map(name, texts)) if model == MINILM else texts


def batches(tokenizer: Any, texts: list[str], window: int, tensors: str, size: int = 8) -> list[Any]:
    """Sorted by length. Like connote, it reads the whole of a long text, a window at a time."""
    texts = spelt(tokenizer.name_or_path, texts)
    found = tokenizer(texts, truncation=True, max_length=window, return_overflowing_tokens=True)
    windows = sorted(found.input_ids, key=len)
    size *= 2 if len(windows[len(windows) // 2]) < 16 else 1
    groups = (windows[first : first + size] for first in range(0, len(windows), size))
    return [tokenizer.pad({"input_ids": group}, return_tensors=tensors) for group in groups]


@functools.cache
def encoders(name: str, window: int, suffix: str, sample: tuple[str, ...]) -> list[Peer]:
    """The runtimes that come near the best on `sample`, the best first."""
    model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager").eval()
    onnx = runtimes.export(model, AutoTokenizer.from_pretrained(name), KEPT / name)

    def load(runtime: str, tokenizer: Any) -> Job:
        forward = runtimes.PEERS[runtime](model, onnx, 2)
        # The best sizes of those from 4 to 128. CTranslate2 skips padding, and so gains from larger batches.
        size = 32 if runtime == "ct2-int8" else 8
        return timed(
            lambda texts: list(map(forward, batches(tokenizer, [it + suffix for it in texts], window, "np", size)))
        )

    peers = [loaded(runtime, name, functools.partial(load, runtime)) for runtime in runtimes.PEERS]
    seconds = [min(peer.job(list(sample)) for _ in range(2)) for peer in peers]
    return [peer for taken, peer in sorted(zip(seconds, peers, strict=True)) if taken < 1.5 * min(seconds)]


def gradients(tokenizer: Any) -> Job:
    """Gradient times input, for one head where connote explains three: the cheapest evidence that PyTorch gives."""
    model = AutoModelForSequenceClassification.from_pretrained(MINILM).eval().requires_grad_(False)

    def explain(batch: Any) -> object:
        words = model.get_input_embeddings()(batch.input_ids).requires_grad_()
        scores = model(inputs_embeds=words, attention_mask=batch.attention_mask).logits
        return (torch.autograd.grad(scores.amax(1).sum(), words)[0] * words).sum(2)

    return timed(lambda texts: list(map(explain, batches(tokenizer, texts, 128, "pt"))))


def training(name: str, case: train_speed.Case) -> Peer:
    """Its steps alone, in `f32`. It saves nothing."""

    def job(texts: list[str]) -> float:
        rows = list(zip(spelt(case.base, texts), labels_for(texts), strict=True))
        return len(texts) / train_speed.pytorch_rate(case, rows, "float32")

    return loaded(name, case.base, lambda _: train_speed.pytorch_model(case, 2))._replace(job=job)


def round_trips(tokenizer: Any) -> Job:
    folder = runtimes.converted(TRANSLATOR, KEPT / TRANSLATOR)
    model = ctranslate2.Translator(folder, compute_type="int8", intra_threads=2)

    def translate(batch: list[list[str]]) -> list[str]:
        """As in connote, an answer is stopped at twice its prompt's length."""
        found = model.translate_batch(
            batch, beam_size=1, max_decoding_length=512, callback=lambda at: at.step + 1 >= 2 * len(batch[at.batch_id])
        )
        ids = [tokenizer.convert_tokens_to_ids(it.hypotheses[0]) for it in found]
        return list(tokenizer.batch_decode(ids, skip_special_tokens=True))

    def there_and_back(texts: list[str]) -> None:
        for languages in ["English to German", "German to English"]:
            ids = tokenizer([f"translate {languages}: {text}" for text in texts], truncation=True).input_ids
            prompts, texts = sorted(map(tokenizer.convert_ids_to_tokens, ids), key=len), []
            for first in range(0, len(prompts), 32):
                texts += translate(prompts[first : first + 32])

    return timed(there_and_back)


def decoder(tokenizer: Any) -> Job:
    """As many versions of each text as connote's lexicon has words, each with a word of one token."""
    model = ctranslate2.Generator(runtimes.converted(DECODER, KEPT / DECODER), compute_type="int8", intra_threads=2)
    return timed(
        lambda texts: [
            model.score_batch([[tokenizer.bos_token, *tokenizer.tokenize(f"{text} I felt sad.")]] * WORDS)
            for text in texts
        ]
    )


def peers(feature: str, sample: list[str]) -> list[Peer]:
    torch.set_num_threads(2)
    full, adapters, _ = train_speed.CASES
    match feature:
        case "predict":
            return encoders(MINILM, 128, "", tuple(sample[:32]))
        case "explain":
            return [loaded("torch", MINILM, gradients)]
        case "own labels":
            return encoders(LARGE, 256, " In one word: <mask>.", tuple(sample[:2]))
        case "train":
            return [training("peft", adapters)]
        case "distill":
            teacher, student = peers("predict", sample)[0], training("torch", full)
            name, loading = f"{teacher.name}, torch", teacher.loading + student.loading
            return [Peer(name, lambda texts: teacher.job(texts) + student.job(texts), loading)]
        case "augment":
            return [loaded("ct2-int8", TRANSLATOR, round_trips)]
        case "embed":
            return [Peer("gensim", timed(lambda texts: Word2Vec(tokens(texts), vector_size=300, workers=2)))]
        case "lm score":
            return [loaded("ct2-int8", DECODER, decoder)]
    return []


def tokens(texts: list[str]) -> list[list[str]]:
    """Words and marks, as connote finds them."""
    return [re.findall(r"@?\w+(?:'\w+)*|[^\w\s]", text.lower()) for text in texts]
