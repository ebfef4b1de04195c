"""The README's chart: the operations that have a target, on Senka and on its peers at their fastest."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .micro import Figures
from .rows import ROWS
from .suite import KVM, SENKA, XEN

BARS = {SENKA: ("Senka, hardened", "#0b6fb8"), XEN: ("Xen 4.20", "#e69f00"), KVM: ("KVM 6.12", "#8c8c8c")}
BAR_HEIGHT = 0.27


def write_chart(platforms: dict[str, Figures], output: Path) -> None:
    rows = [row for row in ROWS.values() if row.target]
    # With a fixed salt and no date, the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "senka", "svg.fonttype": "none", "font.size": 9}):
        figure = Figure(figsize=(8, 5.6), layout="constrained")
        axes = figure.add_subplot()
        for offset, (platform, (label, colour)) in enumerate(BARS.items(), -1):
            ticks = [platforms[platform].get(row.name, 0) for row in rows]
            positions = [index + offset * BAR_HEIGHT for index in range(len(rows))]
            bars = axes.barh(positions, ticks, BAR_HEIGHT, label=label, color=colour)
            axes.bar_label(bars, [f"{each:,}" if each else "takes none" for each in ticks], padding=2, fontsize=7)
        axes.set_yticks(range(len(rows)), [row.title for row in rows])
        axes.invert_yaxis()
        axes.margins(x=0.08, y=0.02)
        axes.set_xlabel("emulator ticks per operation (instructions, not cycles); shorter is better")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper right")
        figure.savefig(output, metadata={"Date": None, "Creator": None})
