"""Makes a GGUF model of under a megabyte that says what it is told to, for a real server to parse.

Its one layer adds nothing, so each token alone decides the next. The pieces of a speech are tokens that lead to one
another. `AGAIN`, with which the templates follow a tool's result, leads into the second speech, and any other token
into the first.
"""

import string

AGAIN = "<|again|>"
WIDTH = 64
CONTEXT = 32_768


def make(path, first, second=(), template=""):
    """No piece may occur twice."""
    import gguf
    import numpy

    kinds = gguf.TokenType
    letters = "▁" + string.ascii_lowercase
    vocabulary = {"<unk>": kinds.UNKNOWN} | dict.fromkeys(("<|im_start|>", "<|im_end|>", AGAIN), kinds.CONTROL)
    vocabulary |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    vocabulary |= dict.fromkeys([*letters, *(a + b for a in letters for b in letters)], kinds.NORMAL)
    pieces = [*first, *second]
    assert len({*pieces, *vocabulary}) == len(pieces) + len(vocabulary) and len(pieces) < WIDTH - 2
    vocabulary |= dict.fromkeys(pieces, kinds.USER_DEFINED)
    ids = {token: id for id, token in enumerate(vocabulary)}

    # Each token that has a successor of its own gets a dimension, and all others share the first.
    embedding, head = numpy.zeros((2, len(ids), WIDTH), numpy.float32)
    embedding[:, 0] = 1
    head[ids[first[0]], 0] = 8
    successors = [*zip(first, [*first[1:], "<|im_end|>"], strict=True)]
    successors += zip([AGAIN, *second], [*second, "<|im_end|>"], strict=True)
    for dimension, (token, successor) in enumerate(successors, 1):
        embedding[ids[token]] = numpy.eye(WIDTH)[dimension]
        head[ids[successor], dimension] = 8

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(vocabulary))
    writer.add_token_types(list(vocabulary.values()))
    writer.add_token_scores([0.0] * len(ids))
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<|im_end|>"])
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    if template:
        writer.add_chat_template(template)
    tensors = {"token_embd": embedding, "output": head}
    tensors |= dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), numpy.ones(WIDTH, numpy.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = numpy.zeros((WIDTH, WIDTH), numpy.float32)
    for name, tensor in tensors.items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
