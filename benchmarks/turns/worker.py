"""One library's agent in a process of its own. Each line of input is a batch of turns."""

import asyncio
import cProfile
import json
import re
import resource
import sys
import time
from contextlib import AsyncExitStack, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from .functions import Functions, Setup
from .libraries import Build, Conversation, Open
from .workload import Task

_BATCH_SECONDS = 600


class Worker:
    def __init__(self, open_conversation: Open, functions: Functions) -> None:
        self._open = open_conversation
        self._functions = functions
        self._conversations: list[Conversation] = []

    async def run(self, tasks: list[Task], fresh: bool) -> dict[str, float]:
        """Take a turn in as many conversations at once as there are tasks."""
        if fresh:
            self._conversations = []
        began, cpu_began = time.perf_counter(), time.process_time()
        if not self._conversations:
            self._conversations = [self._open(task.reference) for task in tasks]
        opened, cpu_opened = time.perf_counter(), time.process_time()
        turns = (say(task.prompt) for say, task in zip(self._conversations, tasks, strict=True))
        answers = await asyncio.wait_for(asyncio.gather(*turns), _BATCH_SECONDS)
        ended, cpu_ended = time.perf_counter(), time.process_time()
        for task, answer in zip(tasks, answers, strict=True):
            self._functions.check(task, answer)
        return {
            "cpu": (cpu_ended - cpu_opened) * 1000,
            "wall": (ended - opened) * 1000,
            "cpu_with_opening": (cpu_ended - cpu_began) * 1000,
            "wall_with_opening": (ended - began) * 1000,
            "memory": _peak_megabytes(),
        }


def _peak_megabytes() -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, getrusage starts from the parent's peak.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _send(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def main(setup: Setup, url: str, database: str, profile: str) -> None:
    library = import_module(f"{__package__}.libraries.{setup.library}")
    functions, profiler, stack = Functions(setup), cProfile.Profile(), AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            build = Build(setup, functions.offered, url, database, stack)
            open_conversation = runner.run(library.build(build))
            open_conversation("first")  # agentica_graph builds its graph here
            _send({})
            worker = Worker(open_conversation, functions)
            for number, line in enumerate(sys.stdin):
                batch = json.loads(line)
                tasks = [Task(**task) for task in batch["tasks"]]
                with profiler if profile and number else nullcontext():
                    _send(runner.run(worker.run(tasks, batch["fresh"])))
        finally:
            runner.run(stack.aclose())
    if profile:
        profiler.dump_stats(profile)


if __name__ == "__main__":
    main(Setup(**json.loads(sys.argv[1])), *sys.argv[2:])
