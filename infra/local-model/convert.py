"""Turn SmolLM3's published weights into a 4-bit GGUF file.

setup.py runs this inside its virtual environment: `convert.py WEIGHTS_DIR OUTPUT`.
Tensors are read, quantised and written one at a time.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf  # type: ignore[import-not-found, unused-ignore]
import numpy as np  # type: ignore[import-not-found, unused-ignore]

ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Tensor:
    """Where one bfloat16 tensor lies in a safetensors file."""

    name: str
    shape: tuple[int, ...]
    file: Path
    offset: int

    @property
    def encoding(self) -> Any:
        """Norms stay exact; the embedding, also the output layer, keeps 8 bits."""
        types = gguf.GGMLQuantizationType
        if len(self.shape) == 1:
            return types.F32
        return types.Q8_0 if "embed_tokens" in self.name else types.Q4_0


def tensors_in(file: Path) -> Iterator[Tensor]:
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        start = stream.tell()
    for name, entry in header.items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{file}: {name} is {entry['dtype']}, not BF16")
        yield Tensor(
            name, tuple(entry["shape"]), file, start + entry["data_offsets"][0]
        )


def encode(tensor: Tensor, head_size: int) -> Any:
    bits = np.memmap(tensor.file, "<u2", "r", tensor.offset, tensor.shape)
    if tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
        # The source rotates row i of a head with row i + half; llama.cpp rotates
        # neighbouring rows.
        within_head = np.arange(head_size).reshape(2, -1).T.ravel()
        heads = np.arange(0, len(bits), head_size)
        bits = bits[np.add.outer(heads, within_head).ravel()]
    if bits.ndim == 1:
        return widen(bits)
    return np.concatenate(
        [
            gguf.quantize(widen(bits[row : row + ROWS_AT_ONCE]), tensor.encoding)
            for row in range(0, len(bits), ROWS_AT_ONCE)
        ]
    )


def widen(bits: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return np.left_shift(np.asarray(bits), 16, dtype=np.uint32).view(np.float32)


def describe_model(writer: Any, config: dict[str, Any], head_size: int) -> None:
    writer.add_name("SmolLM3-3B")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def describe_tokenizer(writer: Any, tokenizer: dict[str, Any]) -> None:
    types = gguf.TokenType
    tokens = {
        number: (text, types.NORMAL)
        for text, number in tokenizer["model"]["vocab"].items()
    }
    for added in tokenizer["added_tokens"]:
        kind = types.CONTROL if added["special"] else types.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(len(tokens))))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_add_bos_token(False)
    writer.add_token_list(list(texts))
    writer.add_token_types([int(kind) for kind in kinds])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])


def convert(weights: Path, output: Path) -> None:
    config = json.loads((weights / "config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(output, "smollm3")
    describe_model(writer, config, head_size)
    describe_tokenizer(writer, json.loads((weights / "tokenizer.json").read_bytes()))

    files = sorted(weights.glob("*.safetensors"))
    tensors = [tensor for file in files for tensor in tensors_in(file)]
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    for tensor in tensors:
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, tensor.encoding)
        name = names.get_name(tensor.name.removesuffix(".weight")) + ".weight"
        size = int(np.prod(shape))
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), size, tensor.encoding)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors, start=1):
        writer.write_tensor_data(encode(tensor, head_size))
        print(f"[{done}/{len(tensors)}]", flush=True)
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
