"""Draws the benchmark's `curve` case as SVG: redlock-lab bench --json curve | python3 plot.py"""

import json
import math
import sys
from collections.abc import Iterator

LEFT, RIGHT, TOP, BOTTOM = 70, 520, 30, 290
LINES = {
    "floor": ("the floor", "#888888"),
    "loop": ("libredlock", "#c6302b"),
    "npm": ("npm redlock", "#2b6cb0"),
}


def text(x: float, y: float, words: str, anchor: str = "middle", fill: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{fill}">{words}</text>'


def draw(curves: dict[str, dict[int, float]]) -> Iterator[str]:
    """Each curve maps a number of requests in flight to a rate."""
    counts = sorted(curves["loop"])
    highest = max(rate for curve in curves.values() for rate in curve.values())
    step: int = 2 * 10 ** math.floor(math.log10(highest / 4))
    top = math.ceil(highest / step) * step

    def x_of(count: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(count, counts[-1])

    def y_of(rate: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * rate / top

    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 620 340" font-family="sans-serif"'
    yield ' font-size="13"><rect width="620" height="340" fill="white"/>'
    yield text(LEFT, TOP - 12, "cycles a second", "start")
    yield text((LEFT + RIGHT) / 2, BOTTOM + 40, "requests in flight")
    for rate in range(0, top + 1, step):
        yield f'<path d="M{LEFT} {y_of(rate):.0f}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 8, y_of(rate) + 4, f"{rate:,}", "end")
    for count in counts:
        yield text(x_of(count), BOTTOM + 20, f"{count:,}")
    for name, curve in curves.items():
        label, colour = LINES[name]
        points = " ".join(f"{x_of(count):.0f},{y_of(curve[count]):.0f}" for count in counts)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield text(RIGHT + 8, y_of(curve[counts[-1]]) + 4, label, "start", colour)
    yield "</svg>"


def main() -> None:
    (case,) = (case for case in json.load(sys.stdin)["cases"] if case["name"] == "curve")
    curves: dict[str, dict[int, float]] = {}
    for trial in case["trials"]:
        name, count = trial["name"].split("-")
        curves.setdefault(name, {})[int(count)] = trial["figures"]["cycles_per_s"]
    sys.stdout.write("\n".join(draw(curves)) + "\n")


if __name__ == "__main__":
    main()
