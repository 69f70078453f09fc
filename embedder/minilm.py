#!/usr/bin/env python3
"""An embedder for git-bd: all-MiniLM-L6-v2, in 8 bits, on the CPU.

It reads lines of text, and prints for each a line of 384 numbers. The first run downloads the model (23 MB) from
Hugging Face. Give a folder with the same two files as the only argument to use that instead.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
# The length that the model was trained for.
MOST_TOKENS = 256


def model_file(name: str) -> str:
    if len(sys.argv) > 1:
        return str(Path(sys.argv[1], name))
    # Once it is here, a search must not wait for the network.
    cached = try_to_load_from_cache(MODEL, name)
    return cached if isinstance(cached, str) else hf_hub_download(MODEL, name)


def main() -> None:
    tokenizer = Tokenizer.from_file(model_file("tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    # Idle threads would spin, and starve the agents that share the machine.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model_file("onnx/model_quantized.onnx"), options)
    # One at a time, since in 8 bits a vector would depend on the rest of its batch.
    for line in sys.stdin.buffer:
        tokens = tokenizer.encode(line.decode(errors="replace"), padding=None, truncation=Truncation(MOST_TOKENS))
        ids = np.array([tokens.ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        print(" ".join(f"{value:.5f}" for value in mean), flush=True)


if __name__ == "__main__":
    main()
