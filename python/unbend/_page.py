"""The report and its plots, which show themselves in a notebook."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Plot:
    """One plot, as SVG."""

    name: str
    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True, repr=False)
class Report:
    """The whole analysis as one self-contained HTML page, and its plots by name."""

    html: str
    plots: dict[str, Plot]
    _json: str

    def to_dict(self) -> dict[str, Any]:
        """The results on the page, as `unbend report --json` prints them."""
        return dict(json.loads(self._json))

    def __repr__(self) -> str:
        return f"<Report with the plots {', '.join(self.plots)}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe title="unbend report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
