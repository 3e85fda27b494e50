import pytest
from design_rules import TEN_DOSES, THREE_PLUS_THREE, WHOLE_BOIN
from helpers import command

import doserule


def counts(table, *actions):
    """For each number of patients, the DLT counts with one of these steps."""
    found = {}
    for cell in table.cells:
        if cell.action in actions:
            found.setdefault(cell.n, []).append(cell.dlt)
    return found


def test_boin_has_its_published_boundaries():
    """Those for a target of 0.3, by 3, 6, … 18 patients."""
    table = doserule.step_table(doserule.parse(WHOLE_BOIN))
    assert table.complete
    assert list(map(max, counts(table, "escalate").values())) == [0, 1, 2, 2, 3, 4]
    assert list(map(min, counts(table, "de-escalate", "close").values())) == [2, 3, 4, 5, 6, 7]
    assert list(map(min, counts(table, "close").values())) == [3, 4, 5, 7, 8, 9]


def test_three_plus_three_has_its_usual_table():
    table = doserule.step_table(doserule.parse(THREE_PLUS_THREE))
    assert counts(table, "escalate") == {3: [0], 6: [0, 1]}
    assert counts(table, "stay") == {3: [1]}
    assert counts(table, "close") == {3: [2, 3], 6: [2, 3, 4, 5, 6]}
    assert table.stops == ["stop"]


def test_other_cohort_sizes_give_other_columns():
    text = WHOLE_BOIN.replace("max_patients = 18", "max_patients = 5")
    assert list(counts(doserule.step_table(doserule.parse(text), sizes=[1]), "escalate")) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "text",
    [
        TEN_DOSES,
        WHOLE_BOIN.replace("seen <= 0.236", "seen <= 0.236 and sum(dlt) < 4"),
        WHOLE_BOIN.replace("seen <= 0.236", "seen <= 0.236 and last_dlt == 0"),
        WHOLE_BOIN.replace("seen <= 0.236", "seen <= 0.236 and dose at current < 40"),
        WHOLE_BOIN.replace("then -1", "then -2"),
    ],
    ids=["a model", "all DLTs", "the last cohort", "the dose", "two doses down"],
)
def test_a_rule_whose_step_depends_on_more_has_no_table(text):
    with pytest.raises(doserule.DoseRuleError, match=r"has no decision table.*DLTs in \d/\d"):
        doserule.step_table(doserule.parse(text))


def test_the_command_prints_the_table(tmp_path):
    (tmp_path / "a.rule").write_text(WHOLE_BOIN)
    out = " ".join(command("paths", tmp_path / "a.rule", "--table").out.split())
    assert "2 D S E E E E 3 DC D S S E E" in out and "9 or more DC DC DC DC" in out
    assert command("paths", tmp_path / "a.rule", "--table", "--cohorts", 2).status == 2
