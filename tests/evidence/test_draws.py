import hashlib

import numpy as np
import pytest
from evidence.asking import codes, read, refused

import doserule
from doserule.core.errors import Place
from doserule.evidence import InlineText, maxima
from doserule.evidence.draws import row_slices, stream

TOX = [[0.1, 0.11, 0.12, 0.13], [0.2, 0.21, 0.22, 0.23]]
WIDE = "".join(f"{low},{high}\n" for low, high in zip(*TOX, strict=True))


def tox(evidence):
    return evidence.draws.variables["tox"].tolist()


@pytest.mark.parametrize(
    "header",
    [
        "10,20",
        "10 mg,20.0 mg",
        "X10,X20",
        "p[1],p[2]",
        "p[0],p[1]",
        "p.1.,p.2.",
        "p1,p2",
        "tox_10,tox_20",
        "V1,V2",
        "0,1",
        "1,2",
        '"1","2"',
        "X1,X2",
        "Column1,Column2",
    ],
)
def test_columns_are_headed_by_the_dose_or_indexed(saved, header):
    assert tox(read("10 20", draws=saved(f"{header}\n{WIDE}"))) == TOX
    reverse = ",".join(header.split(",")[::-1])
    if header != "0,1":
        assert tox(read("10 20", draws=saved(f"{reverse}\n{WIDE}"))) == TOX[::-1]


@pytest.mark.parametrize(
    "extra", ["", "X", "Unnamed: 0", "...1", "index", "Iteration", ".draw", "lp__", "deviance"]
)
def test_a_bookkeeping_column_is_never_a_dose(saved, extra):
    rows = "".join(f"{number},{row}\n" for number, row in enumerate(WIDE.split()))
    evidence = read(draws=saved(f"{extra},D1,D2\n{rows}"))
    assert (evidence.doses.labels, tox(evidence)) == (("D1", "D2"), TOX)


@pytest.mark.parametrize(
    "text",
    [
        "chain,10,20\na,0.1,0.2\nb,0.12,0.22\na,0.11,0.21\nb,0.13,0.23\n",
        "chain;iteration;10;20\n10;2;0,13;0,23\n9;2;0,11;0,21\n10;1;0,12;0,22\n9;1;0,1;0,2\n",
        "iteration,10,20\n1,0.1,0.2\n2,0.11,0.21\n1,0.12,0.22\n2,0.13,0.23\n",
        "chain,dose,tox\n1,10,10%\n1,10 mg,11%\n2,10 mg,12%\n2,10 mg,13%\n"
        "1,20,0.2\n1,20,0.21\n2,20,0.22\n2,20,0.23\n",
    ],
)
def test_chains_are_separated_and_their_draws_put_in_order(saved, text):
    evidence = read(draws=saved(text))
    assert (tox(evidence), evidence.draws.chains) == (TOX, (2, 2))


@pytest.mark.parametrize(
    ("doses", "text", "words"),
    [
        (None, WIDE, "may be a draw and not a header"),
        ("10 20", WIDE, "may be a draw and not a header"),
        (None, "p[1],p[2]\n" + WIDE, "`doses` statement"),
        (None, "V1,V2\n" + WIDE, "`doses` statement"),
        (None, "0,1\n" + WIDE, "`doses` statement"),
        (None, "10,,40\n0.1,0.2,0.3\n", "unnamed column 2"),
        (None, "log_alpha,log_beta\n" + WIDE, "`doses` statement"),
        (None, "alpha,beta\n" + WIDE, "mean different things"),
        *(
            (None, f"{header}\n{WIDE}", "do not say which doses")
            for header in ("1,2", "2,1", "X1,X2", "col1,col2")
        ),
        (None, '"","1","2"\n"1",0.1,0.2\n', "do not say which doses"),
        ("1 2 4", "1,2\n" + WIDE, "2 columns"),
        ("10 20", "2,3\n" + WIDE, "`2` is not among"),
        *((doses, "alpha0,alpha1\n" + WIDE, "--column slope=alpha1") for doses in (None, "10 20")),
        ("10 20", "beta[1],beta[2]\n" + WIDE, "no draws of `tox`"),
        ("10 20", "10,10.0\n" + WIDE, "repeated"),
        ("10 20", "10,20,40\n0.1,0.2,0.3\n", "`40` is not among"),
        ("D1 D2", "D1,D2,D3\n0.1,0.2,0.3\n", "`D3` is not among"),
        ("10 20", "p[2],p[3]\n" + WIDE, "neither count"),
        ("10 20", "p[1],p[1]\n" + WIDE, "neither count"),
        ("10 20 40", "log_alpha,log_beta,p[1],p[2]\n0,0,0.1,0.2\n", "2 columns"),
        ("10 20", "p[1],p[2],q[1],q[2]\n0.1,0.2,0.3,0.4\n", "--column tox="),
        ("10 20", "eff[1],eff[2]\n" + WIDE, "no draws of `tox`"),
        ("10 20", "draw,tox\n1,0.1\n", "no `dose` column"),
        ("10 20", "dose,log_alpha,log_beta,p\n10,0,0,0.1\n20,0,0,0.2\n", "--column tox="),
        ("10 20", "10,20,.log_weight\n0.1,0.2,-1\n", "weighted"),
        ("10 20", "10,20\n", "no draws"),
        ("10 20", "10,20\n0.1,0.2\n\n#N/A,0.2\n", ":4: the cell under `10` is a missing draw"),
        ("10 20", "10,20\n0.1,0.2\n# note\n0.1,1.2\n", ":4: `1.2` under `20` is not a probability"),
        ("10 20", "10,20,note\n" + "0.1,0.2,a\n" * 300 + "0.1,0.", ":302: this row has 2 cells"),
        ("10 20", "intercept,slope\n0,1\n0,-0.2\n", ":3: `-0.2` under `slope` is not a slope"),
        ("10 20", "chain,draw,10,20\n1,1,0.1,0.2\n1,1,0.1,0.2\n", "`draw` 1 is repeated"),
        ("10 20", "dose,tox\n10,0.1\n20,0.2\n10,0.1\n", "not the same draws"),
        ("10 20", "draw,dose,tox\n1,10,0.1\n2,20,0.2\n", "not the same draws"),
        ("10 20", "dose,tox\n10,0.1\n20,0.2\n25,0.1\n", ":4: the dose `25`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_doubtful_draws_are_refused_at_their_place(saved, doses, text, words):
    assert words in refused(doses, draws=saved(text))


@pytest.mark.parametrize("header", ["1,2", "X1,X2", "V1,V2", "p[1],p[2]"])
@pytest.mark.parametrize("doses", ["1 2", "2 4", "0 1", "0.5 1", "D1 D2"])
def test_column_numbers_are_positions_even_where_some_are_doses_too(saved, header, doses):
    assert tox(read(doses, draws=saved(f"{header}\n{WIDE}"))) == TOX


def test_combinations_are_never_matched_to_columns_by_position():
    rule = doserule.parse(
        "doses a = 1, 2 with b = 10, 20; define estimate = mean(tox); select lowest estimate; else none"
    )
    with pytest.raises(doserule.DoseRuleError, match="how they order combinations"):
        rule.run(draws=np.full((4, 4), 0.1))
    labelled = {"2+20": [0.4], "1+20": [0.3], "2+10": [0.2], "1+10": [0.1]}
    assert [row.values["estimate"] for row in rule.run(draws=labelled).table] == [0.1, 0.3, 0.2, 0.4]


ROWS = np.arange(200)
AT_RANDOM = np.random.default_rng(0).integers(2, size=200)


def beside_draws(header, cells, long=False):
    draws = np.random.default_rng(1).random(200).round(4)
    if long:
        rows = (
            f"{cell},{dose},{draw}\n" for cell, draw in zip(cells, draws, strict=True) for dose in (10, 20)
        )
        return f"{header},dose,tox\n" + "".join(rows)
    return f"{header},p[1],p[2]\n" + "".join(f"{c},{d},{d}\n" for c, d in zip(cells, draws, strict=True))


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("arm", np.array(["A", "B"])[ROWS % 2]),
        ("Study ID", AT_RANDOM),
        ("food", np.array(["fed", "fasted"])[AT_RANDOM]),
        ("drug_b", np.where(ROWS < 150, 400, 800)),
        ("k", ROWS % 4),
        ("burn_in", np.where(ROWS < 50, "TRUE", "FALSE")),
        ("log_weight", -ROWS / 7),
    ],
)
def test_draws_of_several_fits_are_not_pooled(saved, monkeypatch, header, cells, long):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 500)
    assert f"`{header}` is not the same" in refused("10 20", draws=saved(beside_draws(header, cells, long)))


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("arm", ["A"] * 200),
        ("is_exchangeable", AT_RANDOM),
        ("mu", ROWS / 7),
        ("name", [f"d{i}" for i in ROWS]),
    ],
)
def test_a_constant_a_parameter_or_a_name_for_each_draw_divides_nothing(saved, header, cells, long):
    assert read("10 20", draws=saved(beside_draws(header, cells, long))).draws.chains == (200,)


def test_files_of_two_arms_are_not_chains_of_one_fit(saved):
    files = [saved(f"arm,10,20\n{arm},0.1,{p}\n", f"{arm}.csv") for arm, p in (("A", 0.2), ("B", 0.3))]
    assert "`arm` is not the same" in refused(draws=files)


def test_doses_below_one_are_headers_where_the_line_cannot_be_a_draw(saved):
    assert read(draws=saved("chain,0.1,0.5\n1,0.2,0.3\n")).doses.labels == ("0.1", "0.5")
    assert read(draws={0.1: [0.2], 0.5: [0.3]}).doses.labels == ("0.1", "0.5")


def test_per_dose_draws_go_before_parameters(saved):
    draws = read("10 20", draws=saved("log_alpha,log_beta,p.1,p.2\n0,0,0.1,0.2\n")).draws
    assert (draws.variables["tox"].tolist(), draws.parameters) == ([[0.1], [0.2]], {})


def test_a_slope_becomes_its_logarithm(saved):
    text = "b[1],b[2],y[1],y[2],y[3]\n-1,1,0,0,0\n"
    draws = read("10 20", draws=saved(text), columns={"intercept": "b[1]", "slope": "b[2]"}).draws
    assert {name: values.tolist() for name, values in draws.parameters.items()} == {
        "log_alpha": [-1],
        "log_beta": [0],
    }


def test_arrays_and_mappings_keep_their_chains():
    array = np.array(TOX).T
    cube = array.reshape(2, 2, 2)
    for source, chains in [
        (array, (4,)),
        (array.tolist(), (4,)),
        (cube.astype(np.float32), (2, 2)),
        ({"tox": cube, "log_alpha": np.zeros((2, 2))}, (2, 2)),
        ({20: TOX[1], 10: TOX[0]}, (4,)),
    ]:
        evidence = read("10 20", draws=source)
        assert (tox(evidence), evidence.draws.chains) == (TOX, chains)
    parameters = {"log_alpha": np.zeros((3, 2)), "log_beta": np.eye(3, 2)}
    assert read("10 20", draws=parameters).draws.chains == (2, 2, 2)


def test_an_array_is_refused_unless_its_doses_are_known_and_last():
    array = np.array(TOX)
    assert "the doses come last" in refused("10 20", draws=array)
    assert "`doses` statement" in refused(draws=array.T, data={"dose": [10, 20], "dlt": [0, 0]})
    assert "only the rule can give" in refused(draws=array.T, summary={"dose": ["a", "b"]})
    assert tox(read(draws=array.T, summary={"dose": [20, 10]})) == TOX
    assert "chain 2, row 1: " in refused("10 20", draws=np.ma.masked_equal(array.T.reshape(2, 2, 2), 0.22))


def test_joint_events_pair_the_variables_of_one_draw():
    rule = doserule.parse("define good = P(eff > 0.3 and tox < 0.3); select highest good; else none")
    draws = {
        "draw": [2, 1, 1, 2],
        "dose": [10, 10, 20, 20],
        "tox": [0.1, 0.4, 0.2, 0.4],
        "q": [0.1, 0.5, 0.5, 0],
    }
    assert list(rule.run(draws=draws, columns={"eff": "q"}).decisions[0].doses) == ["20"]


def test_a_chain_given_twice_never_passes_as_two(saved):
    text = "10,20\n" + WIDE * 2
    assert "given twice" in refused(draws=[saved(text), saved(text, "copy.csv")])
    assert "same draws as in table.csv" in refused(draws=[saved(text), saved(text + "# later\n", "copy.csv")])
    assert codes(read("10 20", draws=np.tile(np.array(TOX).T, (2, 2, 1)))) == ["identical-chains"]


def test_files_of_one_fit_may_order_their_columns_differently(saved):
    evidence = read(draws=[saved("10,20\n0.1,0.2\n"), saved("20,10\n0.4,0.3\n", "second.csv")])
    assert (tox(evidence), evidence.draws.chains) == ([[0.1, 0.3], [0.2, 0.4]], (1, 1))


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "cp1252"), ("\r", "utf-8"), ("\r\n", "utf-16")]
)
def test_block_boundaries_change_no_value_and_no_line_number(saved, monkeypatch, ending, encoding):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 97)
    draws = np.random.default_rng(1).random(400).tolist()
    lines = ["dose;tox", *(f"2,5 µg;{draw}".replace(".", ",") for draw in draws)]
    path = saved(ending.join(lines).encode(encoding))
    evidence = read(draws=path)
    assert (evidence.doses.labels, tox(evidence)) == (("2.5",), [draws])
    assert evidence.inputs[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert ":402: " in refused(draws=saved(ending.join([*lines, "2,5 µg;7"]).encode(encoding)))


def test_utf16_is_streamed_like_any_text_and_refused_if_cut_inside_a_character(saved, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 7)
    content = ("\ufeff# \u0a0a\U0001f4c8\n10,20\n" + WIDE).encode("utf-16-be")
    assert tox(read(draws=saved(content))) == TOX
    assert "cut off" in refused(draws=saved(content[:-1]))


def test_slices_of_a_long_table_change_no_value_and_no_place(monkeypatch):
    monkeypatch.setattr(row_slices, "ROWS_AT_ONCE", 3)
    draws = np.tile(np.array(TOX, np.float32).T, (2, 2, 1))
    assert tox(read("10 20", draws=draws)) == np.tile(TOX, 4).tolist()
    draws[1, 6, 1] = 7
    assert "chain 2, row 7: `7` under `tox[2]`" in refused("10 20", draws=draws)
    long = {"dose": [10] * 4 + [20] * 4, "tox": [*TOX[0], *TOX[1]]}
    assert tox(read("10 20", draws=long)) == TOX
    assert "row 8" in refused("10 20", draws={**long, "dose": [*long["dose"][:-1], 30]})


def test_percentages_are_judged_by_the_whole_table(monkeypatch):
    monkeypatch.setattr(row_slices, "ROWS_AT_ONCE", 4)
    long = {"dose": [10] * 4 + [20] * 4, "tox (%)": [0.25, 0.5, 0.75, 0.5, 10, 20, 30, 25]}
    assert tox(read("10 20", draws=long)) == [[0.0025, 0.005, 0.0075, 0.005], [0.1, 0.2, 0.3, 0.25]]


def test_a_column_of_many_values_divides_no_draws_however_they_are_sliced(saved, monkeypatch):
    monkeypatch.setattr(row_slices, "ROWS_AT_ONCE", 350)
    rows = [f"0.{100 + row},0.{200 + row},{row // 4}" for row in range(700)]
    assert len(tox(read("10 20", draws=saved("\n".join(["10,20,z", *rows]))))[0]) == 700


def test_a_long_read_shows_progress_only_on_request(saved, monkeypatch, capsys):
    monkeypatch.setattr(stream, "_PROGRESS_BYTES", 0)
    read(draws=saved("10,20\n" + WIDE))
    assert not capsys.readouterr().err
    read(draws=saved("10,20\n" + WIDE), progress=True)
    assert "reading draws" in capsys.readouterr().err


@pytest.mark.parametrize(("limit", "size"), [("DRAW_VALUES", 8), ("DRAWS_BYTES", len("10,20\n" + WIDE))])
def test_a_limit_admits_its_size_and_no_more(saved, monkeypatch, limit, size):
    monkeypatch.setattr(maxima, limit, size)
    assert tox(read(draws=saved("10,20\n" + WIDE))) == TOX
    monkeypatch.setattr(maxima, limit, size - 1)
    assert "limit of" in refused(draws=saved("10,20\n" + WIDE))


def test_a_column_that_is_set_aside_divides_nothing(saved):
    assert read("10 20", draws=saved(beside_draws("arm", ROWS % 2)), ignore=["Arm"]).draws.chains == (200,)


def test_long_draws_of_combinations_may_have_a_column_for_each_drug(saved):
    rule = doserule.parse(
        "doses a = 1, 2.5 mg with b = 10, 20 mg;"
        "define estimate = mean(tox); select lowest estimate; else none"
    )
    rows = "20,2.5,0.4\n10,1,0.1\n10.0,2.5,0.3\n20,1,0.2\n" * 2
    trace = rule.run(draws=saved("b (mg),a,tox\n" + rows))
    assert [row.values["estimate"] for row in trace.table] == [0.1, 0.2, 0.3, 0.4]
    with pytest.raises(doserule.DoseRuleError, match="is in ug"):
        rule.run(draws=saved("b (ug),a,tox\n" + rows))


def test_draws_held_as_text_are_read_as_a_file_is():
    assert tox(read(draws=InlineText("10,20\n" + WIDE, Place("a.toml", 7)))) == TOX
    assert "a.toml:8: " in refused(draws=InlineText("10,20\n0.1,7\n", Place("a.toml", 7)))
