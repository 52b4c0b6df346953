"""Runs in gguf's own environment, and borrows our torch and transformers.

The file has fp32 weights and no vocabulary. It is for timing: its output is never read.
"""

import sys

import gguf

source, file, *borrowed = sys.argv[1:]
sys.path += borrowed

from transformers import AutoModelForCausalLM  # noqa: E402

model = AutoModelForCausalLM.from_pretrained(source).float()
config = model.config
is_gpt2 = config.model_type == "gpt2"
writer = gguf.GGUFWriter(file, config.model_type)
writer.add_tokenizer_model("none")
writer.add_vocab_size(config.vocab_size)
writer.add_context_length(config.max_position_embeddings)
writer.add_embedding_length(config.hidden_size)
writer.add_block_count(config.num_hidden_layers)
writer.add_head_count(config.num_attention_heads)
if is_gpt2:
    writer.add_feed_forward_length(4 * config.hidden_size)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
else:
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
architecture = gguf.MODEL_ARCH.GPT2 if is_gpt2 else gguf.MODEL_ARCH.LLAMA
names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
for name, weight in model.named_parameters():
    is_transposed = is_gpt2 and weight.dim() == 2 and ".h." in name
    values = (weight.T if is_transposed else weight).detach().contiguous().numpy()
    writer.add_tensor(names.get_name(name, (".weight", ".bias")), values)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
