"""The child process that runs llama.cpp's server.

It reads its settings as one line of JSON, prints its address, and serves until its input closes.
So it ends with its parent, however the parent ends.
"""

import json
import os
import sys
import threading
from importlib import import_module
from typing import Any

# Keeps the prompt of every stage evaluated, so a request pays only for its new tokens.
_PROMPT_CACHE_MIB = 1536


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    # Only the address may reach the parent's pipe; whatever llama.cpp prints goes to the log.
    with os.fdopen(os.dup(1), "w") as parent:
        os.dup2(2, 1)
        watcher.start()
        llama = import_module("xllamacpp")
        server = llama.Server(_configure(llama.CommonParams(), settings))
        print(server.listening_address, file=parent)
    watcher.join()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


def _configure(params: Any, settings: dict[str, Any]) -> Any:
    params.model.path = settings["path"]
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys = [settings["api_key"]]
    params.offline, params.ui, params.warmup = True, False, False
    params.verbosity = 1
    params.n_ctx, params.n_parallel = settings["context_size"], 1
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.chat_template = settings["chat_template"] or ""
    if threads := settings["threads"]:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    return params


if __name__ == "__main__":
    main()
