import numpy as np
import pytest
from helpers import MAX_TARGET

import doserule

RULE = doserule.parse(MAX_TARGET)
SOUND = {"dose": [10, 20], "target": [[0.1, 0.2]], "overdose": [[0.1, 0.2]]}


@pytest.mark.parametrize("doses", [10, 300])
def test_a_large_batch_agrees_with_plain_numpy(doses):
    random = np.random.default_rng(0)
    target, overdose = random.random((2, 200_000 // doses, doses)).round(2)
    result = RULE.run_batch({"dose": np.arange(1, doses + 1), "target": target, "overdose": overdose})[
        "final"
    ]
    admissible = overdose <= 0.25
    best = np.where(admissible, target, -1).argmax(axis=1)
    assert np.array_equal(result.selected, (np.arange(doses) == best[:, None]) & admissible)
    assert np.array_equal(result.none, ~admissible.any(axis=1))
    assert not result.undecided.any()


def test_a_tie_among_257_doses_is_undecided():
    rule = doserule.parse("select highest target; else none")
    assert rule.run_batch({"dose": range(1, 258), "target": np.zeros((2, 257))})["final"].undecided.all()


def test_doses_in_any_order_come_back_in_that_order():
    rule = doserule.parse("eligible where overdose <= 0.25; select highest level; else none")
    result = rule.run_batch(
        {"Dose": [40, 10, 20], "Overdose": [[0.2, 0, 0.1], [0.3, 0, 0.1], [np.nan, 0, 0]]}
    )["final"]
    assert result.selected.tolist() == [[True, False, False], [False, False, True], [False] * 3]
    assert result.undecided.tolist() == [False, False, True]


def test_a_column_may_be_the_same_in_every_table_and_a_definition_may_be_supplied():
    rule = doserule.parse(
        "doses 1, 2; define overdose = P(tox > 0.3);"
        "eligible where overdose < 0.5 and open; select all; else none"
    )
    result = rule.run_batch({"overdose": [[0, 0], [0, 1]], "open": [False, True]})["final"]
    assert result.selected.tolist() == [[False, True], [False, False]]


def test_an_empty_batch_has_no_outcomes():
    empty = np.empty((0, 2))
    assert RULE.run_batch({**SOUND, "target": empty, "overdose": empty})["final"].selected.shape == (0, 2)


def test_a_masked_value_is_unknown():
    masked = np.ma.masked_array([[0.1, 0.2]], [[False, True]])
    assert RULE.run_batch({**SOUND, "overdose": masked})["final"].undecided.tolist() == [True]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"overdose": [[2, 10]]}, r"`overdose\[0, 0\]` is 2"),
        ({"overdose": [[0.1, -0.1]]}, "not a probability"),
        ({"overdose": [[0.1, 0.2, 0.3]]}, "shape"),
        ({"overdose": [[0.1], [0.2, 0.3]]}, "not an array"),
        ({"overdose": np.zeros((2, 2)), "target": np.zeros((3, 2))}, "number of tables"),
        ({"overdose": np.zeros((1, 2), np.float32)}, "float32"),
        ({"overdose": [["a", "b"]]}, "texts cannot be compared"),
        ({"dose": [10, 10]}, "10"),
        ({"dose": [[10, 20], [10, 20]]}, "not a list of doses"),
        ({"dose": ["high", "low"], "overdose": [[0.2, 0.1]]}, "`doses`"),
        ({"Target": [[0.1, 0.2]]}, "letter case"),
    ],
)
def test_a_bad_batch_is_refused(change, words):
    with pytest.raises(doserule.DoseRuleError, match=words):
        RULE.run_batch({**SOUND, **change})


def test_a_missing_column_is_located_in_the_rule():
    with pytest.raises(doserule.DoseRuleError, match="1:18: there is no column `overdose`"):
        RULE.run_batch({"dose": [1], "target": [[0.1]]})


@pytest.mark.parametrize("missing", [None, np.nan, "NA", " "])
def test_a_missing_text_is_unknown(missing):
    rule = doserule.parse('eligible where schedule != "daily"; select highest dose; else none')
    result = rule.run_batch({"dose": [1, 2], "schedule": [["weekly", missing], ["weekly", " Daily"]]})[
        "final"
    ]
    assert (result.undecided.tolist(), result.selected[1].tolist()) == ([True, False], [True, False])


def test_a_negative_count_is_refused():
    rule = doserule.parse("eligible where dlt < 2; select highest dose; else none")
    with pytest.raises(doserule.DoseRuleError, match=r"-9\.0, which is not a number of patients"):
        rule.run_batch({"dose": [1, 2], "dlt": [[0, -9]]})


def test_a_batch_doubts_the_order_of_labels_exactly_where_a_run_does():
    table = {"dose": ["a", "b", "c"], "target": [0.1, 0.2, 0.3]}
    across_a_gap, level = ({**table, "overdose": o} for o in ([0.2, np.nan, 0.1], [0.1, 0.1 - 1e-13, 0.2]))
    for decide in (lambda: RULE.run(summary=across_a_gap), lambda: RULE.run_batch(across_a_gap)):
        with pytest.raises(doserule.DoseRuleError, match=r"falls from 0\.2 at a to 0\.1 at c"):
            decide()
    assert RULE.run(summary=level).decisions[0].doses == ["c"]
    assert RULE.run_batch(level)["final"].selected.tolist() == [[False, False, True]]
