"""Run this with a path, to write the smallest public chat model there in llama.cpp's format."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download


def fetched(name):
    return Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name)).read_bytes()


def describe(out, config):
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    tokenizer = json.loads(fetched("tokenizer.json"))
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    kinds = gguf.TokenType
    out.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    out.add_token_merges(tokenizer["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_chat_template(json.loads(fetched("tokenizer_config.json"))["chat_template"])


def main(path):
    out, config = gguf.GGUFWriter(path, "llama"), json.loads(fetched("config.json"))
    describe(out, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in safetensors.deserialize(fetched("model.safetensors")):
        bfloat16 = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        values = (bfloat16.astype(np.uint32) << 16).view(np.float32)
        if number := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            values = values.reshape(number, 2, -1, values.shape[1]).swapaxes(1, 2)
        values = values.reshape(tensor["shape"]).astype("f2" if bfloat16.ndim > 1 else "f4")
        out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(sys.argv[1])
