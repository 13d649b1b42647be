"""The results as Markdown tables and as a chart."""

import math
import statistics
from collections.abc import Iterable

# By tool, then by subject. A time is infinite where the tool found nothing, and NaN where it could not run.
Times = dict[str, dict[str, float]]
COLOURS = ("#16b", "#d62", "#2a5", "#a4c", "#999", "#444")


def table(heading: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [list(heading), ["---" for _ in list(heading)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def seconds(time: float) -> str:
    return "failed" if math.isnan(time) else "none" if math.isinf(time) else f"{time:.2f}"


def medians(times: Times) -> str:
    """A miss counts as slower than every find."""
    ours = statistics.median(next(iter(times.values())).values())
    rows = []
    for tool, own in times.items():
        ran = [time for time in own.values() if not math.isnan(time)]
        median, found = statistics.median(ran or [math.inf]), sum(map(math.isfinite, ran))
        ratio = "" if math.isinf(median) else f"{median / ours:.1f}"
        rows.append([tool, f"{found} of {len(ran)}", seconds(median), ratio])
    return table(["Tool", "Found", "Median seconds", "Ratio"], rows)


def by_subject(cells: dict[str, dict[str, str]]) -> str:
    subjects = next(iter(cells.values()))
    return table(["", *cells], [[subject, *(own[subject] for own in cells.values())] for subject in subjects])


def against_best(counts: dict[str, dict[str, float]]) -> str:
    """With the ratio of the first tool to the best of the others, and the geometric mean of those ratios."""
    cells = {tool: {name: f"{count:,.0f}" for name, count in own.items()} for tool, own in counts.items()}
    ours, *peers = counts.values()
    if not peers:
        return by_subject(cells)
    ratios = {name: max(count, 1) / max(1, *(peer[name] for peer in peers)) for name, count in ours.items()}
    cells["Ratio to the best"] = {name: f"{ratio:.2f}" for name, ratio in ratios.items()}
    return f"{by_subject(cells)}\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios.values()):.2f}.\n"


def chart(title: str, times: Times) -> str:
    """For each tool, how many it has found by each time, on a scale from 0.05 to 20 seconds."""
    total = len(next(iter(times.values())))

    def x(time: float) -> float:
        return 50 + 420 * math.log(min(max(time, 0.05), 20) / 0.05, 400)

    def y(found: int) -> float:
        return 230 - 200 * found / total

    parts = ['<rect width="100%" height="100%" fill="white"/>', f'<text x="50" y="16">{title}</text>']
    parts += [f'<text x="{x(time) - 8:.0f}" y="246">{time} s</text>' for time in (0.1, 0.3, 1, 3, 10)]
    parts += [f'<text x="16" y="{y(found) + 4:.0f}">{found}</text>' for found in (0, total // 2, total)]
    parts.append('<path d="M50 30V230H470" fill="none" stroke="#ccc"/>')
    for position, (colour, (tool, own)) in enumerate(zip(COLOURS, times.items(), strict=False)):
        found = sorted(filter(math.isfinite, own.values()))
        steps = "".join(f"H{x(time):.0f}V{y(count):.0f}" for count, time in enumerate(found, 1))
        parts.append(f'<path d="M50 230{steps}H470" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="480" y="{40 + 16 * position}" fill="{colour}">{tool.strip("`")}</text>')
    size = 'width="590" height="256" font-family="sans-serif" font-size="11"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
