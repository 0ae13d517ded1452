"""Tables for the terminal, and one HTML page with the same tables and plots."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from phonotact.cli.console import print_table
from phonotact.evaluation.detection import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLE = (
    "body{font:15px system-ui,sans-serif;max-width:66rem;margin:2rem auto;padding:0 1rem}"
    "table{border-collapse:collapse}td,th{padding:.2rem .8rem;border-bottom:1px solid #ddd;"
    "text-align:left}img{max-width:100%}"
)
_DET_TICKS = np.array([0.0001, 0.001, 0.01, 0.1, 1, 5, 10, 20, 40, 60, 80, 95])


@dataclass
class Tables:
    sections: list[tuple[str, Sequence[str], list[list[str]]]] = field(default_factory=list)

    def add(self, title: str, header: Sequence[str], rows: list[list[str]]) -> None:
        self.sections.append((title, header, rows))

    def print(self) -> None:
        for title, header, rows in self.sections:
            print(title)
            print_table(header, rows)
            print()

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        return "".join(
            f"<h2>{escape(title)}</h2><table>{row('th', header)}"
            f"{''.join(row('td', cells) for cells in rows)}</table>"
            for title, header, rows in self.sections
        )


def plot(title: str, x: str, y: str) -> "Axes":
    import matplotlib as mpl
    from matplotlib.figure import Figure

    mpl.rcParams["text.parse_math"] = False  # a label with dollar signs stays text
    return Figure((5.4, 5), layout="constrained").add_subplot(title=title, xlabel=x, ylabel=y)


def det_plot(
    title: str, curves: Mapping[str, Curve], false_alarms: tuple[float, float] = (1, 80)
) -> "Axes":
    """Both axes are normal deviates. `false_alarms` is the range to show, in percent."""
    axes = plot(title, "False alarms (%)", "Misses (%)")
    for name, curve in curves.items():
        every = max(len(curve.miss) // 1000, 1)
        axes.plot(
            *(
                ndtri(rate[::every].clip(1e-9, 1 - 1e-9))
                for rate in (curve.false_alarm, curve.miss)
            ),
            label=name,
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(_DET_TICKS / 100), [f"{tick:g}" for tick in _DET_TICKS])
    axes.set(xlim=ndtri(np.array(false_alarms) / 100), ylim=ndtri([0.01, 0.95]))
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
    return axes


def write_page(folder: Path, title: str, tables: Tables, plots: Sequence["Axes"]) -> Path:
    images = []
    for axes in plots:
        axes.figure.savefig(svg := io.BytesIO(), format="svg")  # type: ignore[union-attr]
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
        images.append(f'<img alt="{escape(axes.get_title())}" src="{source}">')
    folder.mkdir(parents=True, exist_ok=True)
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f"<title>{title}</title><style>{_STYLE}</style>"
    )
    (page := folder / "index.html").write_text(
        f"{head}<h1>{title}</h1>{tables.html()}<h2>Plots</h2>{''.join(images)}", "utf-8"
    )
    return page
