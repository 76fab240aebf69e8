"""A checkpoint that converts and runs in milliseconds, a stand-in hub, and a scripted small model."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from teashi.core.events import TextDelta
from teashi.core.messages import AssistantMessage
from teashi.core.model import Reply, Traits
from teashi.core.usage import Usage
from teashi.models.small.steering import FREE
from tests.support.loopback import LoopbackServer

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_checkpoint(folder, template=TEMPLATE, **config):
    """A Llama with random weights whose tokens are single bytes."""
    # These take a second, which a test process that writes no checkpoint is spared.
    import ml_dtypes
    import numpy as np
    from gguf.vocab import bytes_to_unicode
    from safetensors.numpy import save_file

    folder.mkdir(parents=True, exist_ok=True)
    special = ["<|im_start|>", "<|im_end|>"]
    vocab = [*special, *bytes_to_unicode().values(), "zq"]
    shapes = {
        "model.embed_tokens": (len(vocab), 64),
        "model.norm": (64,),
        "model.layers.0.input_layernorm": (64,),
        "model.layers.0.post_attention_layernorm": (64,),
        **{f"model.layers.0.self_attn.{name}_proj": (64, 64) for name in "qo"},
        **{f"model.layers.0.self_attn.{name}_proj": (32, 64) for name in "kv"},
        **{f"model.layers.0.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")},
    }
    random = np.random.default_rng(0)
    tensors = {
        f"{name}.weight": random.normal(0, 0.1, shape).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    files = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": len(vocab),
            "max_position_embeddings": 4096,
            "hidden_size": 64,
            "intermediate_size": 64,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "rms_norm_eps": 1e-5,
            **config,
        },
        "tokenizer.json": {
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": i, "content": text, "special": True} for i, text in enumerate(special)],
            "model": {"vocab": {text: i for i, text in enumerate(vocab)}, "merges": ["z q"]},
        },
        "tokenizer_config.json": {
            "bos_token": special[0],
            "eos_token": special[1],
            "chat_template": template,
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


class Hub(BaseHTTPRequestHandler):
    """`server.repositories` maps a name to its files, or to the status with which it is refused."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        path = self.path.removeprefix("/api/models").strip("/")
        owner, name, action, _, *file = path.split("/")
        files = self.server.repositories.get(f"{owner}/{name}", 404)
        if isinstance(files, int):
            return self.answer(files, b"")
        if action == "tree":
            entries = [
                {
                    "type": "file",
                    "path": name,
                    "size": len(data),
                    "lfs": {"oid": hashlib.sha256(data).hexdigest()},
                }
                for name, data in files.items()
            ]
            return self.answer(200, json.dumps(entries).encode())
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        data = files["/".join(file)][start:]
        return self.answer(206 if start else 200, self.server.in_transit(data), len(data))

    def answer(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def serving_hub():
    with LoopbackServer(("127.0.0.1", 0), Hub) as server:
        server.repositories, server.requests, server.in_transit = {}, [], lambda data: data
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Scripted:
    """Stands inside the wrapper, and gives each request the next text."""

    name = "scripted:small"
    traits = Traits()

    def __init__(self, *texts):
        self.texts = list(texts)
        self.requests = []

    async def prepare(self, emit):
        pass

    async def reply(self, prompt, emit, steer=FREE):
        self.requests.append((prompt, steer))
        text = self.texts.pop(0).removeprefix(steer.start.removeprefix("```sql\n"))
        emit(TextDelta(text))
        return Reply(AssistantMessage(text), Usage(1, 10, 2))

    async def aclose(self):
        pass

    def read(self, index):
        prompt, _ = self.requests[index]
        return "\n".join([prompt.system, *(message.text for message in prompt.messages)])
