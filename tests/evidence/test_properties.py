from contextlib import suppress

import numpy as np
import pytest
from evidence.asking import read, values
from hypothesis import given, settings
from hypothesis import strategies as st

from doserule.core.errors import DoseRuleError
from doserule.evidence.scenarios import read_scenarios
from doserule.trial.doses import Doses

HEADERS = "dose dlt n cohort backfill patient overdose target draws ess tox chain draw 10 20"
HEADERS += " p[1] p[2] slope intercept"
CELLS = [
    "",
    "0",
    "1",
    "10",
    "20",
    "0.1",
    "0,5",
    "1.000",
    "-1",
    "1e999",
    "NA",
    "yes",
    "5%",
    "10 mg",
    '"',
    "#",
    "D1",
    " ",
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table.csv"


@st.composite
def rough_tables(draw):
    headers = draw(st.lists(st.sampled_from([*HEADERS.split(), ""]), min_size=1, max_size=4))
    row = st.lists(st.sampled_from(CELLS), min_size=len(headers), max_size=len(headers))
    delimiter = draw(st.sampled_from(",;\t "))
    return "\n".join(map(delimiter.join, [headers, *draw(st.lists(row, max_size=4))])).encode()


@settings(max_examples=200)
@given(rough_tables() | st.binary(max_size=40), st.sampled_from([None, "10 20"]))
def test_any_file_is_read_or_refused(path, content, doses):
    path.write_bytes(content)
    for role in ("summary", "data", "draws"):
        with suppress(DoseRuleError):
            evidence = read(doses, **{role: path})
            assert all(len(column) == len(evidence.doses.labels) for column in values(evidence).values())
    with suppress(DoseRuleError):
        assert read_scenarios(path, Doses(("10", "20"))).tox.shape[1] == 2


@given(st.permutations(range(24)), st.sampled_from(",;\t"))
def test_long_draws_in_any_row_order_are_the_same_draws(path, order, delimiter):
    tox = np.random.default_rng(1).random((3, 2, 4))
    rows = [
        f"{[2.5, 10, 100][d]} {chain} {step} {tox[d, chain, step]}" for d, chain, step in np.ndindex(3, 2, 4)
    ]
    text = "\n".join(["dose chain draw tox", *(rows[index] for index in order)]).replace(" ", delimiter)
    path.write_text(text.replace(".", ",") if delimiter == ";" else text)
    draws = read(draws=path).draws
    assert (draws.variables["tox"].tolist(), draws.chains) == (tox.reshape(3, 8).tolist(), (4, 4))


@given(st.lists(st.floats(2**-30, 1, width=32), min_size=1, max_size=20))
def test_float32_draws_are_the_numbers_that_numpy_prints(numbers):
    narrow = np.float32(numbers)
    assert read("10", draws=narrow[:, None]).draws.variables["tox"][0].tolist() == [
        float(str(x)) for x in narrow
    ]


@given(st.integers(0, 10_000))
def test_a_percentage_is_exactly_its_proportion(share):
    evidence = read(summary={"dose": [1], "overdose": [f"{share // 100}.{share % 100:02}%"]})
    assert values(evidence) == {"overdose": [share / 10_000]}
