"""Any result as a page, a Word file or a view in a notebook."""

from importlib import import_module

from doserule.core.errors import refusal
from doserule.render.document import Document

# By name, so that showing one result does not load every other's code.
_VIEWS = {
    "Trace": "trace_report.trace_document",
    "Prior": "prior_view.prior_document",
    "Rule": "rule_view.rule_document",
    "Adoption": "meeting_view.adoption_document",
    "TrialLog": "trial_log_view.log_document",
    "Verification": "verification_view.verification_document",
    "Characteristics": "simulation_view.characteristics_document",
    "SideBySide": "simulation_view.characteristics_document",
    "StepTable": "step_table_view.step_table_document",
    "Checks": "check_view.checks_document",
    "Comparison": "compare_view.comparison_document",
    "Results": "tests_view.results_document",
    "Paths": "paths_view.paths_document",
}


def document_of(result: object) -> Document:
    if isinstance(result, Document):
        return result
    kind = type(result).__name__
    if kind not in _VIEWS:
        raise refusal(f"a report needs a result of doserule, such as a trace, and not a {kind}")
    module, function = _VIEWS[kind].split(".")
    document: Document = getattr(import_module(f"doserule.render.{module}"), function)(result)
    return document


def report(result: object) -> str:
    """A result as one self-contained HTML page."""
    from doserule.render.html_writer import html_page

    return html_page(document_of(result))


def word_report(result: object) -> bytes:
    """A result as the content of a .docx file."""
    try:
        from doserule.render.word_writer import word_file
    except ImportError:
        raise refusal("writing Word needs python-docx", advice="pip install 'doserule[word]'") from None
    return word_file(document_of(result))


def notebook_view(result: object) -> str:
    from doserule.render.html_writer import html_fragment

    return html_fragment(document_of(result))
