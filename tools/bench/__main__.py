"""Runs rows on each side in turn and prints medians. A ratio is ours divided by what it is compared with."""

import argparse
import signal
import sys
from functools import partial
from statistics import median

from tools.bench import growth, idle, in_process, kit, pause, served
from tools.bench.rows import Figure, scale_by
from tools.clusters import Side

ROWS = served.ROWS | pause.ROWS | in_process.ROWS | growth.ROWS | kit.ROWS | idle.ROWS
Runs = dict[Side, list[list[Figure]]]
_LINE = "{:<20}{:<29}{:>12}{:>12}{:>8}  {:<12}{}"


def arguments() -> argparse.Namespace:
    rows = "rows:\n" + "\n".join(f"  {name:<20}{row.about}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=rows, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ours", action="store_true", help="leave the reference out")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size; small for a quick try")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"no row named {unknown[0]}; choose from {', '.join(ROWS)}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def measured(name: str, args: argparse.Namespace) -> Runs:
    row = ROWS[name]
    runs: Runs = {side: [] for side in row.sides if side == "ours" or not args.ours}
    for _ in range(args.runs):
        for side, figures in runs.items():
            figures.append(row.measure(side, partial(scale_by, args.scale)))
            print(f"  {name}, {side}:", *(f"{each.value:.4g}{each.unit}" for each in figures[-1]), file=sys.stderr)
    return runs


def show(name: str, results: dict[str, Runs]) -> None:
    against = ROWS[name].against
    side = ROWS[against].sides[-1] if against else "reference"
    ours, others = results[name]["ours"], results.get(against or name, {}).get(side)
    for index, (label, _, unit, goal) in enumerate(ours[0]):
        values, base, ratio, source = [run[index].value for run in ours], "", "", ""
        if others and not (against and index):
            bases = [run[index].value for run in others]
            base, source = f"{median(bases):,.5g} {unit}", f"{side} {against}".strip()
            ratio = f"{median(value / other for value, other in zip(values, bases, strict=True)):.2f}"
        print(_LINE.format(name, label, f"{median(values):,.5g} {unit}", base, ratio, goal, source), flush=True)


def main() -> None:
    args, results = arguments(), {}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(_LINE.format("row", "figure", "ours", "other", "ratio", "goal", "compared with"), flush=True)
    for asked in args.rows or ROWS:
        for name in (ROWS[asked].against, asked):
            if name and name not in results:
                results[name] = measured(name, args)
                show(name, results)


if __name__ == "__main__":
    main()
