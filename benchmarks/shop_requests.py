"""Score a local model on requests to the demo shop, through the real agent.

python benchmarks/shop_requests.py [--model NAME_OR_GGUF] [--threads N] [--set development]
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from agentica_graph import Agentica, Config, Vendor
from agentica_graph.demo import Shop
from agentica_graph.local import LocalModel
from agentica_graph.local.model import DEFAULT_MODEL

Case = dict[str, Any]

CASES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
CONFIG = Config(locale="en-US", timezone="UTC")


def leaves(arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in arguments.items():
        yield from leaves(value) if isinstance(value, dict) else [(name, value)]


def matches(value: Any, expected: Any) -> bool:
    if isinstance(expected, list):
        return any(matches(value, alternative) for alternative in expected)
    if isinstance(expected, dict):
        return expected["contains"] in str(value).casefold()
    if isinstance(expected, str):
        return isinstance(value, str) and value.casefold() == expected.casefold()
    return bool(value == expected)


def is_right(calls: list[tuple[str, dict[str, Any]]], case: Case) -> bool:
    if [name for name, _ in calls] != ([case["call"]] if "call" in case else []):
        return False
    return all(
        matches(values.get(name), case["values"].get(name))
        for _, values in calls
        for name in values | case["values"]
    )


def run(vendor: Vendor, case: Case) -> bool:
    """Hold the case's conversation in a new shop, print it, and say whether it went right."""
    prompts = case["say"] if isinstance(case["say"], list) else [case["say"]]
    right, transcript = True, []
    with Shop() as shop, Agentica(vendor, shop.controllers(), config=CONFIG) as agent:
        shop.store.add_to_cart("MOUSE-BLACK")
        for number, prompt in enumerate(prompts, 1):
            turn = agent.conversate(prompt)
            calls = [
                (each.operation.name, dict(leaves(each.arguments)))
                for each in turn
                if each.type == "execute"
            ]
            waiting = bool(agent.state["stack"])
            if number < len(prompts):
                right &= not calls and waiting and "?" in turn.text
            else:
                right &= is_right(calls, case) and not waiting
            transcript += [f"> {prompt}", *(f"  {name} {values}" for name, values in calls)]
            transcript.append(f"  {turn.text}")
    print("right" if right else "WRONG", "\n      ".join(transcript), flush=True)
    return right


def score(vendor: Vendor, name: str) -> str:
    right, seconds = 0, []
    for case in CASES[name]:
        started = time.perf_counter()
        right += run(vendor, case)
        seconds.append(time.perf_counter() - started)
    return (
        f"{name}: {right} of {len(seconds)} right, median {statistics.median(seconds):.0f} s each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--set", nargs="+", choices=list(CASES), default=["test", "conversations"])
    options = parser.parse_args()
    with LocalModel(options.model, threads=options.threads) as vendor:
        scores = [score(vendor, name) for name in options.set]
    print("", *scores, sep="\n")


if __name__ == "__main__":
    main()
