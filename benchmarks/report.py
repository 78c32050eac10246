"""Markdown on standard output, and charts in a folder."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

# {line's label: {share on the x axis: speed-up}}
Curves = Mapping[str, Mapping[float, float]]


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def ratio(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def verdict(claim: str, least: float, speed_ups: Mapping[str, float]) -> str:
    """Whether every speed-up reaches the least that a paper claims."""
    misses = ", ".join(f"{name} ({value:.2f})" for name, value in speed_ups.items() if value < least)
    return f"Published claim: {claim}. " + (
        f"It does not hold here for {misses}." if misses else "It holds here."
    )


def print_section(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], *notes: str) -> None:
    alignment = ["---", *["---:"] * (len(header) - 1)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, alignment, *rows])
    print(f"## {title}", table, *notes, sep="\n\n", end="\n\n", flush=True)


def draw_chart(path: Path, x_label: str, panels: Mapping[str, Curves]) -> None:
    """Panels side by side on one logarithmic scale, with a line where re-mining is as fast."""
    figure = Figure(figsize=(2 + 4 * len(panels), 3.8), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, curves) in zip(all_axes, panels.items(), strict=True):
        for label, points in curves.items():
            axes.plot(list(points), list(points.values()), marker="o", label=label)
        axes.axhline(1, color="gray", linestyle="--", linewidth=1)
        axes.set(title=title, xlabel=x_label, xscale="log", yscale="log")
        shares = sorted({share for points in curves.values() for share in points})
        axes.set_xticks(shares, [percent(share) for share in shares])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.grid(alpha=0.3)
    all_axes[0].set_ylabel("speed-up over mining again")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def draw_ratios(path: Path, columns: Sequence[str], panels: Mapping[str, Any]) -> None:
    """For each level: every workload's ratios, their geometric means and the targets."""
    figure = Figure(figsize=(2 + 4 * len(panels), 4.2), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (level, (ratios, means, targets)) in zip(all_axes, panels.items(), strict=True):
        axes.bar(columns, means, color="0.85", label="geometric mean")
        axes.plot(columns, targets, "_", color="black", markersize=20, label="target")
        for name, row in ratios.items():
            axes.plot(columns, row, "o", markersize=4, label=name)
        axes.set(title=level, yscale="log", ylim=(0.5, None))
        axes.tick_params(axis="x", rotation=70)
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.grid(axis="y", alpha=0.3)
    all_axes[0].set_ylabel("times faster than mining again")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)
