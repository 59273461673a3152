"""A document as HTML and as PDF."""

import json
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from robustrec.core.declarations import bundled
from robustrec.reporting.document import Block, Document, plain
from robustrec.reporting.render.charts import COLOURS, MARKERS, layout

_TEMPLATES = bundled("reports/templates")
_HTML_ROWS, _PDF_ROWS = 2_000, 16


def to_html(document: Document) -> str:
    # The page's policy lets this script run, and no other.
    script = (_TEMPLATES / "report.js").read_text("utf-8")
    script_hash = b64encode(sha256(script.encode()).digest()).decode()
    template = _environment().get_template("report.html")
    return template.render(_drawn(document, _HTML_ROWS), script=script, script_hash=script_hash)


def to_fragment(blocks: Sequence[Block]) -> str:
    """HTML without a style or a script, to stand inside another page."""
    macros: Any = _environment().get_template("blocks.html").module
    return str(macros.show(_drawn(Document("", "", blocks), _PDF_ROWS)["front"]))


def to_pdf(document: Document) -> bytes:
    return _typeset(document, "pdf")


def first_page_png(document: Document) -> bytes:
    return _typeset(Document(document.title, document.subtitle, document.front), "png")


def _typeset(document: Document, form: Any) -> Any:
    import typst

    # The template is fixed, and text reaches it only as data.
    inputs = {"document": json.dumps(_drawn(document, _PDF_ROWS))}
    return typst.compile(_TEMPLATES / "report.typ", format=form, sys_inputs=inputs, ppi=130)


def _drawn(document: Document, most_rows: int) -> dict[str, Any]:
    """With charts as SVG, and tables of over twice `most_rows` cut to that."""
    page = plain(document)
    svg: Any = _environment().get_template("chart.svg").module
    for block in [*page["front"], *(block for section in page["sections"] for block in section["blocks"])]:
        if block["kind"] == "chart":
            block["panels"] = [
                {"title": each["title"], "svg": svg.panel(each, layout(each, block["across"]))}
                for each in block["panels"]
            ]
            keys = zip(block["legend"], COLOURS, MARKERS, strict=False)
            block["legend"] = [{"name": name, "svg": svg.key(*style)} for name, *style in keys]
        elif block["kind"] == "table" and len(block["rows"]) > 2 * most_rows:
            cut = f"The first {most_rows:,} of {len(block['rows']):,} rows. The data files have all."
            block |= {"rows": block["rows"][:most_rows], "note": f"{block['note']} {cut}".strip()}
    return page


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
