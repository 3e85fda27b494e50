"""The digest is that of RFC 8785, as another implementation gives it."""

from hashlib import sha256

import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from doserule.records.seal import digest_of

NUMBERS = st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
)


@given(VALUES)
@example([0.0, -0.0, 1e-4, 9.999e-5, 1e-7, 3.0, 30.0, 1e15, 999999999999999.9, 1e21, 5e-324, 10**15])
@example({"\U0001f600": 1, "\ufb33": 2, "\x7f\u2028": '\x00\x1f\x7f\b\t"\\/'})
def test_any_document_has_the_standards_digest(value):
    assert digest_of({"value": value, "digest": ""}) == sha256(rfc8785.dumps({"value": value})).hexdigest()
