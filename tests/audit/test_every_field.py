"""Every field of a trace is changed in turn."""

import json
import re
from itertools import islice

import pytest
from audit.forging import changes, written
from audit.kept import EVIDENCE, FORMAT_1, KEPT, rule_file, text_of
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule import verify

# What nothing can show but the digest: provenance, wording, and which plausible bound an integration had.
NEVER_DERIVED = (
    r"created|cutoff|platform|code_digest|versions(\..*)?|inputs\.\d\.name|inputs\.0\.sha256|rule\.reading.*"
    r"|findings\.\d\.(message|safety)|decisions\.\d\.(cause|alert_reasons.*)|curve\.bands\.\d\.interval"
    r"|table\.\d\.error\.\w+"
)
# What only the files can show. A supplied value is among them, unless some step records it again.
ONLY_FROM_FILES = {
    "all": r"inputs\.\d(\.sha256|\.format|\.warmup_dropped)?|(headers|options\.(ignore|where))(\..*)?"
    r"|table\.\d\.rounding.*|trial\.(left_out|passed_over.*|cohorts\.\d\.(backfill|not_evaluable))",
    "counts": r"unit|table\.\d\.values\.(n|dlt)",
    "draws": r"table\.\d\.(mcse|ess)\.estimate|curve\.points\.\d\.\w+",
    "model": "",
    "decisions": r"columns\.4\.origin",  # a summary may supply `current`
    "undecided": "",
    "labelled": "",
    "alerted": r"table\.\d\.values\.(n|dlt)",
    "listing": r"trial\.cohorts\.\d\.(pending_)?outcomes",  # a count of 0 may be left out
}
EXACT = [name for name in EVIDENCE if name in ONLY_FROM_FILES]


def is_accepted(path, **given):
    """With no remark."""
    try:
        result = verify(path, **given)
    except doserule.DoseRuleError:
        return False
    return result.ok and not result.remarks


@pytest.mark.parametrize("name", EVIDENCE)
def test_no_change_passes_under_the_old_digest(name, tmp_path):
    document = json.loads(text_of(name))
    accepted = {field: is_accepted(written(tmp_path, document, reseal=False)) for field in changes(document)}
    assert len(accepted) > 100
    assert not any(accepted.values())


@pytest.mark.parametrize("name", EXACT)
def test_a_recomputed_digest_hides_no_change_that_can_be_derived(name, tmp_path):
    document, without_files, with_files = json.loads(text_of(name)), [], []
    assert is_accepted(written(tmp_path, document))
    for field in changes(document):
        if name == "listing" and field.startswith("conditions."):
            continue  # They are many, and like those of the other runs.
        path = written(tmp_path, document)
        if field != "digest" and is_accepted(path) and not re.fullmatch(NEVER_DERIVED, field):
            without_files.append(field)
            if is_accepted(path, rule=rule_file(name), **EVIDENCE[name]):
                with_files.append(field)
    from_files = f"{ONLY_FROM_FILES['all']}|{ONLY_FROM_FILES[name]}"
    assert [field for field in without_files if not re.fullmatch(from_files, field)] == []
    assert with_files == []


@settings(max_examples=150)
@given(
    st.sampled_from([*EVIDENCE, *(KEPT / f"{name}.json" for name in FORMAT_1)]),
    st.integers(0, 10_000),
    st.sampled_from([None, True, 0, -1, 1e308, -1e308, 5e-324, "", "dose", "draws", "NA", "\0", [], {}]),
)
def test_nonsense_in_any_field_gets_an_answer(tmp_path_factory, name, position, nonsense):
    document = json.loads(text_of(name) if name in EVIDENCE else name.read_bytes())
    position %= len(list(changes(document)))
    next(islice(changes(document, change=lambda _: nonsense), position, None))
    result = verify(written(tmp_path_factory.getbasetemp(), document))
    assert result.ok == (result.difference is None)
