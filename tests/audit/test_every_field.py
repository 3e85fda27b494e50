"""Every field of a trace is changed in turn."""

import json
import re
from itertools import islice

import pytest
from audit.forging import changes, document_of, written
from audit.kept import EVIDENCE, INPUTS, KEPT, fresh
from hypothesis import given, settings
from hypothesis import strategies as st

import doserule
from doserule.audit import verify

# What nothing can show but the digest: provenance, wording, and which plausible bound an integration had.
NEVER_DERIVED = (
    r"created|versions(\..*)?|inputs\.\d\.name|inputs\.0\.sha256|rule\.reading.*"
    r"|findings\.\d\.message|decisions\.\d\.cause|table\.\d\.error\.\w+"
)
# What only the files can show. A supplied value is among them, unless some step records it again.
ONLY_FROM_FILES = {
    "all": r"inputs\.\d(\.sha256|\.format|\.warmup_dropped)?|headers(\..*)?",
    "counts": r"unit|table\.\d\.values\.(n|dlt)",
    "draws": r"table\.\d\.(values\.(n|dlt)|(mcse|ess)\.estimate)",
    "model": "",
    "decisions": r"table\.\d\.values\.dlt|columns\.4\.origin",  # a summary may supply `current`
    "undecided": r"findings(\.0(\.code|\.line)?)?",
    "labelled": "",
}


def is_accepted(path, **given):
    try:
        return verify(path, **given).ok
    except doserule.DoseRuleError:
        return False


@pytest.mark.parametrize("name", EVIDENCE)
def test_no_change_passes_under_the_old_digest(name, tmp_path):
    document = document_of(fresh(name))
    accepted = {field: is_accepted(written(tmp_path, document, reseal=False)) for field in changes(document)}
    assert len(accepted) > 100
    assert not any(accepted.values())


@pytest.mark.parametrize("name", EVIDENCE)
def test_a_recomputed_digest_hides_no_change_that_can_be_derived(name, tmp_path):
    document, without_files, with_files = document_of(fresh(name)), [], []
    for field in changes(document):
        path = written(tmp_path, document)
        if field != "digest" and is_accepted(path) and not re.fullmatch(NEVER_DERIVED, field):
            without_files.append(field)
            if is_accepted(path, rule=INPUTS / f"{name}.rule", **EVIDENCE[name]):
                with_files.append(field)
    from_files = f"{ONLY_FROM_FILES['all']}|{ONLY_FROM_FILES[name]}"
    assert [field for field in without_files if not re.fullmatch(from_files, field)] == []
    assert with_files == []


@settings(max_examples=150)
@given(
    st.sampled_from(list(EVIDENCE)),
    st.integers(0, 130),
    st.sampled_from([None, True, 0, -1, 1e308, -1e308, 5e-324, "", "dose", "draws", "NA", "\0", [], {}]),
)
def test_nonsense_in_any_field_gets_an_answer(tmp_path_factory, name, position, nonsense):
    document = json.loads((KEPT / f"{name}.json").read_bytes())
    next(islice(changes(document, change=lambda _: nonsense), position, None))
    result = verify(written(tmp_path_factory.getbasetemp(), document))
    assert result.ok == (result.difference is None)
