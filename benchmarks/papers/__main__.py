"""Print our figures beside the papers', as Markdown tables.

python -m benchmarks.papers DATA [--only NAME] [--repeats N]
"""

import argparse
from pathlib import Path

import comitia
from benchmarks.papers import minaei, montalvao
from benchmarks.papers.lab import Lab

EXPERIMENTS = {run.__name__: run for run in (*montalvao.EXPERIMENTS, *minaei.EXPERIMENTS)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds features/")
    parser.add_argument("--only", action="append", choices=EXPERIMENTS)
    parser.add_argument("--repeats", type=int, help="at most this many runs behind a figure")
    arguments = parser.parse_args()
    with comitia.Client() as client:
        lab = Lab(client, arguments.data, arguments.repeats)
        for name in arguments.only or EXPERIMENTS:
            header, *rows = EXPERIMENTS[name](lab)
            print(f"\n{EXPERIMENTS[name].__doc__}\n")
            for row in (header, ["---"] * len(header), *rows):
                print("|", " | ".join(map(str, row)), "|", flush=True)


main()
