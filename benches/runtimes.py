"""The tuned CPU runtimes, each in its best form, as functions from a batch of tokens: the yardstick for connote."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

INPUTS = ["input_ids", "attention_mask"]
Forward = Callable[[Any], Any]


class Logits(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


def ort_int8(model: Any, onnx: Path, threads: int) -> Forward:
    import onnxruntime as ort
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    fused, quantized = str(onnx.with_name("fused.onnx")), str(onnx.with_name("int8.onnx"))
    config = model.config
    if not Path(quantized).exists():
        optimize_model(str(onnx), "bert", config.num_attention_heads, config.hidden_size).save_model_to_file(fused)
        quantize_dynamic(fused, quantized, weight_type=QuantType.QInt8, extra_options={"DefaultTensorType": 1})
    options, optimised = ort.SessionOptions(), onnx.with_name("optimised.onnx")
    options.intra_op_num_threads = threads
    if optimised.exists():
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = ort.InferenceSession(optimised, options)
    else:
        options.optimized_model_filepath = str(optimised)
        session = ort.InferenceSession(quantized, options)
    types = {i.name: np.int32 if "int32" in i.type else np.int64 for i in session.get_inputs()}
    return lambda batch: session.run(None, {name: batch[name].astype(t) for name, t in types.items()})


def openvino(model: Any, onnx: Path, threads: int) -> Forward:
    import openvino as ov

    settings = {"INFERENCE_NUM_THREADS": threads, "CACHE_DIR": str(onnx.with_name("compiled"))}
    compiled = ov.Core().compile_model(str(onnx), "CPU", settings)
    return lambda batch: compiled([batch[name] for name in INPUTS])


def openvino_int8(model: Any, onnx: Path, threads: int) -> Forward:
    import nncf
    import openvino as ov

    compressed = onnx.with_name("int8.xml")
    if not compressed.exists():
        ov.save_model(nncf.compress_weights(ov.convert_model(onnx)), compressed)
    return openvino(model, compressed, threads)


def converted(name: str, folder: Path) -> str:
    """A hub model in CTranslate2's format, in int8."""
    from ctranslate2.converters import TransformersConverter

    if not (folder / "ct2").exists():
        TransformersConverter(name).convert(str(folder / "ct2"), quantization="int8")
    return str(folder / "ct2")


def ct2_int8(model: Any, onnx: Path, threads: int) -> Forward:
    import ctranslate2

    encoder = ctranslate2.Encoder(
        converted(model.name_or_path, onnx.parent), compute_type="int8", intra_threads=threads
    )
    return lambda batch: encoder.forward_batch(
        [ids[mask > 0].tolist() for ids, mask in zip(*(batch[name] for name in INPUTS), strict=True)]
    )


def torch_bf16(model: Any, onnx: Path, threads: int) -> Forward:
    net = Logits(copy.deepcopy(model).to(torch.bfloat16))
    forward: Forward = torch.inference_mode()(lambda batch: net(*(torch.tensor(batch[name]) for name in INPUTS)))
    return forward


PEERS = {
    "ort-int8": ort_int8,
    "openvino": openvino,
    "openvino-int8": openvino_int8,
    "ct2-int8": ct2_int8,
    "torch-bf16": torch_bf16,
}


def export(model: Any, tokenizer: Any, folder: Path) -> Path:
    onnx, sample = folder / "model.onnx", tokenizer(["a", "a longer text"], padding=True, return_tensors="pt")
    if onnx.exists():
        return onnx
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Logits(model).eval(),
        tuple(sample[name] for name in INPUTS),
        onnx,
        input_names=INPUTS,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in INPUTS},
        dynamo=False,
        opset_version=17,
    )
    return onnx
