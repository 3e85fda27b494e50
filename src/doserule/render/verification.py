"""What `verify` found, for the terminal and for a page."""

from html import escape

from doserule.core.errors import printable
from doserule.records.verification import Verification
from doserule.render.layout import paragraph


def lines(verification: Verification) -> list[str]:
    """The verdict first, then one line for each fact."""
    return [
        *_verdict(verification),
        *(f"Checked: {text}" for text in verification.checked),
        *(f"Not checked: {text}" for text in verification.not_checked),
    ]


def screen(verification: Verification) -> str:
    headline, *below = _verdict(verification)
    blocks = ["\n".join([paragraph(headline), *(paragraph(text, "  ", "    ") for text in below)])]
    if trace := verification.trace:
        from doserule.render import sentences

        outcomes = [f"{one.name}: {sentences.headline(trace, one)}" for one in trace.decisions]
        blocks.append("\n".join(["The trace records", *(paragraph(text, "  ", "    ") for text in outcomes)]))
    checked = "Checked" if verification.ok else "Checked before the fault"
    for title, items in ((checked, verification.checked), ("Not checked", verification.not_checked)):
        if items:
            blocks.append("\n".join([title, *(paragraph(item, "  - ", "    ") for item in items)]))
    return "\n\n".join(blocks)


def page(verification: Verification) -> str:
    """The report of a trace that passed. Of one that failed, only the failure: it recommends nothing."""
    if verification.trace:
        from doserule.render.report import report

        return report(verification.trace, lines(verification))
    headline, *rest = (escape(printable(line)) for line in lines(verification))
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            "<title>Verification failed</title>",
            "<style>body { font: 11pt/1.5 sans-serif; max-width: 44em; margin: 2em auto; padding: 0 1em;"
            " overflow-wrap: anywhere } h1 { font-size: 15pt; border: 3px solid; padding: 0.6em }</style>",
            f"<h1>{headline}</h1>",
            *(f"<p>{line}</p>" for line in rest),
            "</html>\n",
        ]
    )


def _verdict(verification: Verification) -> list[str]:
    if (difference := verification.difference) is None:
        return ["Verified: the trace's decisions follow from its rule and its table."]
    where = f", at {difference.where}" if difference.where else ""
    return [
        "Verification FAILED. Do not rely on this trace until the fault is explained.",
        f"First difference{where}: {difference.message}.",
        *difference.details,
    ]
