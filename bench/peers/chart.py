#!/usr/bin/env python3
"""Draw the ratios that compare.py prints as a bar chart on a logarithmic axis.

Usage: compare.py --data DIR '^(knn|cdist)/' | chart.py > chart.svg
"""

import math
import sys
from collections.abc import Iterator
from html import escape

LEFT, TOP, DECADE, ROW, WIDTH = 200, 36, 210, 24, 740
INK, BAR = "#24292f", "#2f6fbf"


def x_of(ratio: float) -> float:
    return LEFT + DECADE * math.log10(ratio)


def label(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{INK}">{escape(words)}</text>'


def draw(ratios: dict[str, float]) -> Iterator[str]:
    bottom = TOP + ROW * len(ratios)
    size = f'width="{WIDTH}" height="{bottom + 28}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    yield f'<rect {size} fill="white"/>'
    yield label(LEFT, TOP - 14, "start", "Times as fast as the fastest peer (logarithmic)")
    for tick in (1, 10, 100):
        yield f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="#d0d7de"/>'
        yield label(x_of(tick), bottom + 18, "middle", f"{tick}×")
    for row, (case, ratio) in enumerate(ratios.items()):
        y = TOP + ROW * (row + 0.5)
        yield f'<path d="M{LEFT} {y:.0f}H{x_of(ratio):.0f}" stroke="{BAR}" stroke-width="16"/>'
        yield label(LEFT - 10, y + 4, "end", case)
        yield label(max(LEFT, x_of(ratio)) + 6, y + 4, "start", f"{ratio:.{int(ratio < 10)}f}×")
    yield "</svg>"


def main() -> None:
    rows = (line.split() for line in sys.stdin)
    print(*draw({row[0]: float(row[3]) for row in rows if row and "/" in row[0]}), sep="\n")


if __name__ == "__main__":
    main()
