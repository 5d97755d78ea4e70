"""Turns a plot into the bytes of its files."""

import io
import warnings

import matplotlib
import matplotlib.style

from priorbench.reports.pages.chapter import Plot
from priorbench.reports.plots import NothingToPlot

# Dates and random ids are left out, so that the same records give the same files.
_FORMATS: dict[str, dict[str, None]] = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
ALL_FORMATS = tuple(_FORMATS)
_SAVING = {"svg.hashsalt": "priorbench", "svg.fonttype": "none", "pdf.fonttype": 42, "figure.dpi": 150}


def render(plot: Plot, formats: tuple[str, ...] = ALL_FORMATS) -> dict[str, bytes]:
    """Format -> content, whatever the caller's Matplotlib style. Empty when the run has nothing for this plot."""
    with matplotlib.style.context(["default", _SAVING]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps such text, for the viewer's fonts
        try:
            figure = plot.draw()
        except NothingToPlot:
            return {}
        engine = figure.get_layout_engine()
        if engine is not None:  # once for all formats, and without the trial drawing that saving would add
            engine.execute(figure)
            figure.set_layout_engine(None)
        rendered = {}
        for name in formats:
            content = io.BytesIO()
            figure.savefig(content, format=name, metadata=_FORMATS[name])
            rendered[name] = content.getvalue()
    return rendered
