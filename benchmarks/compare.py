"""Run every recipe of a comparison with several seeds, and print its table in Markdown.

    python benchmarks/compare.py benchmarks/crossadapt/*.yaml --out runs/crossadapt

Finished runs are reused. Cells are the mean over seeds, and the standard deviation.
"""

import argparse
import json
import statistics
from functools import reduce
from pathlib import Path

import zoo

COLUMNS = ["abs_rel", "d1", "aligned.abs_rel", "aligned.d1"]


def scores(recipe: Path, seed: int, arguments: argparse.Namespace) -> dict:
    folder = arguments.out / f"{recipe.stem}-{seed}"
    if not folder.exists():
        zoo.run(recipe, arguments.set, seed=seed, out=folder)
    elif not (folder / "metrics.json").exists():
        zoo.resume(folder)
    return json.loads((folder / "metrics.json").read_text())["test"]


def column(runs: list[dict], test: str, name: str) -> list[float]:
    return [reduce(dict.__getitem__, name.split("."), run[test]) for run in runs]


def cell(values: list[float]) -> str:
    digits = 4 if 0 < max(values) < 0.05 else 3
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--columns", nargs="+", default=COLUMNS)
    parser.add_argument(
        "--rank", action="store_true", help="How each column ranks the runs, against the first."
    )
    arguments = parser.parse_args()
    results = {
        r.stem: [scores(r, seed, arguments) for seed in range(arguments.seeds)] for r in arguments.recipes
    }
    everything = [run for runs in results.values() for run in runs]
    print("| Test | Recipe |", " | ".join(arguments.columns), "|\n|" + "---|" * (2 + len(arguments.columns)))
    for test in everything[0]:
        for name, runs in results.items():
            print(
                "|", " | ".join([test, name, *(cell(column(runs, test, c)) for c in arguments.columns)]), "|"
            )
        if arguments.rank:
            from scipy.stats import spearmanr

            columns = [column(everything, test, name) for name in arguments.columns]
            ranks = [f"{spearmanr(columns[0], values).statistic:.2f}" for values in columns]
            print("|", " | ".join([test, f"Spearman, {len(everything)} runs", *ranks]), "|")


if __name__ == "__main__":
    main()
