"""The digest is that of RFC 8785, as another implementation gives it."""

import json
from hashlib import sha256

import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

import doserule
from doserule.records.seal import digest_of

NUMBERS = st.one_of(
    st.integers(-(2**53) + 1, 2**53 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.floats(-2e-4, 2e-4),
)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
)


@given(VALUES)
@example([0.0, -0.0, 1e-4, 9.999e-5, 1e-7, 3.0, 30.0, 1e15, 999999999999999.9, 1e21, 5e-324, 10**15])
@example([1e-6, 9.999999999999999e-7, -1.2345678901234567e-6, 1e-5, 1, 1.0, True])
@example({"\U0001f600": 1, "\ufb33": 2, "\x7f\u2028": '\x00\x1f\x7f\b\t"\\/'})
def test_any_document_has_the_standards_digest(value):
    assert digest_of({"value": value, "digest": ""}) == sha256(rfc8785.dumps({"value": value})).hexdigest()


def test_a_fresh_trace_is_sealed_as_it_is_written():
    data = {"cohort": [1, 2], "dose": [10, 20], "n": [3, 3], "dlt": [0, 1]}
    rule = doserule.parse(
        "doses 10, 20, 40; model beta(a = 1, b = 3); define overdose = P(tox >= 0.33);"
        "admissible where overdose <= 0.4; select highest dose; else none"
    )
    document = json.loads(rule.run(data=data).model_dump_json())
    assert document.pop("digest") == sha256(rfc8785.dumps(document)).hexdigest()
