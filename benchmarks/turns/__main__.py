import argparse
import time
from pathlib import Path

from . import compared, peers
from .harness import bench
from .rows import markdown

MEASURES = {
    each.__name__: each
    for each in (
        *(compared.ten, compared.hundred, compared.thousand, compared.search, compared.typed),
        *(compared.history, compared.concurrent, compared.parallel, compared.start),
        compared.prefix,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.turns")
    parser.add_argument("--only", nargs="+", choices=MEASURES, metavar="NAME")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--libraries", nargs="+", choices=peers.TITLES, default=list(peers.TITLES))
    parser.add_argument("--profile", type=Path)
    options = parser.parse_args()
    if set(options.libraries) & set(peers.PEERS):
        peers.install()
    if options.profile:
        options.profile = options.profile.resolve()
        options.profile.mkdir(parents=True, exist_ok=True)
    with bench(options.libraries, quick=options.quick, profiles=options.profile) as running:
        for name in options.only or MEASURES:
            began = time.monotonic()
            rows = list(MEASURES[name](running))
            print(f"{name} ({time.monotonic() - began:.0f} s)\n{markdown(rows)}\n", flush=True)


main()
