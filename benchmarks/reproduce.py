"""Reruns both papers on the public datasets in DATA_FOLDER, and writes docs/reproduction.md."""

import argparse
from pathlib import Path

from reproduction.datasets import SOURCES
from reproduction.page import render
from reproduction.runs import PARTS, measure

ROOT = Path(__file__).parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--work", type=Path, default=ROOT / "out/reproduction", help="where results are kept")
    parser.add_argument(
        "--measure",
        nargs="*",
        choices=PARTS,
        default=list(PARTS),
        help="the parts to measure afresh (default: all); the others are read from the work folder",
    )
    options = parser.parse_args()
    runs = [(part, name) for part in options.measure for name in PARTS[part].datasets]
    missing = sorted(
        {SOURCES[name].path for _, name in runs if not (options.data / SOURCES[name].path).exists()}
    )
    if missing:
        parser.error(f"{options.data} lacks {', '.join(missing)}")
    for part, name in runs:
        measure(part, name, options.data, options.work)
    (ROOT / "docs/reproduction.md").write_text(render(options.work))


if __name__ == "__main__":
    main()
