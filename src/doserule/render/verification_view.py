"""What `verify` found, for the terminal and for a page."""

from doserule.records.verification import Verification
from doserule.render.plain_text import paragraph, section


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
        blocks += section("The trace records", outcomes)
    checked = "Checked" if verification.ok else "Checked before the fault"
    for title, items in ((checked, verification.checked), ("Not checked", verification.not_checked)):
        blocks += section(title, items, "  - ")
    return "\n\n".join(blocks)


def page(verification: Verification) -> str:
    """The report of a trace that passed. Of one that failed, only the failure: it recommends nothing."""
    if verification.trace:
        from doserule.render.report import report

        return report(verification.trace, lines(verification))
    from doserule.render.page import render_page

    return render_page("failure.html", lines=lines(verification))


def _verdict(verification: Verification) -> list[str]:
    if (difference := verification.difference) is None:
        return ["Verified: the trace's decisions follow from its rule and its table."]
    where = f", at {difference.where}" if difference.where else ""
    return [
        "Verification FAILED. Do not rely on this trace until the fault is explained.",
        f"First difference{where}: {difference.message}.",
        *difference.details,
    ]
