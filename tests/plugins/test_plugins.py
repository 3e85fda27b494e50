import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import TABLE, decided, run, values
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import doserule
from doserule.core import registry
from doserule.models.beta import Beta
from doserule.plugins import Function, Model, Selector, Type, register

NUMBER = (Type.NUMBER,)
_numbers = itertools.count()


def selector(choose):
    """A rule that uses `choose`. The doses 10, 20 and 40 are admissible, and 60 is not."""
    name = f"selector_{next(_numbers)}"
    register(Selector(name, choose, arguments=NUMBER, wording="the choice by {0}"))
    return f"admissible where overdose <= 0.25; select by {name}(overdose); ties highest dose; else none"


def function(compute, result=Type.NUMBER, arguments=NUMBER, **more):
    name = f"function_{next(_numbers)}"
    register(Function(name, compute, arguments=arguments, result=result, wording="the magic of {0}", **more))
    return name


def test_a_registered_function_works_in_a_run_its_english_its_trace_and_a_batch():
    name = function(lambda p: p / (1 - p))
    rule = doserule.parse(
        f"admissible where {name.upper()}(overdose) <= 0.25; select highest dose; else none"
    )
    trace = rule.run(summary={**TABLE, "draws": [10_000] * 4})
    assert (trace.decisions[0].doses, trace.decisions[0].stability) == (["20"], "stable")
    assert "the magic of" in rule.explain()
    assert [(plugin.kind, plugin.name, plugin.version) for plugin in trace.plugins] == [
        ("function", name, None)
    ]
    assert rule.run_batch(TABLE)["final"].selected.tolist() == [[False, True, False, False]]


def test_a_function_cannot_turn_an_unknown_into_a_value():
    assert values(f"{function(np.nan_to_num)}(gap)", gap=[1, None, 3, 4]) == [1, None, 3, 4]
    is_low = function(lambda x: ~(x > 2), Type.TRUTH)
    assert values(f"{is_low}(gap)", gap=[1, None, 3, 4]) == [True, None, False, False]
    total = function(lambda x, where: np.nansum(x * where, axis=0), aggregate=True)
    assert values(f"{total}(gap)", gap=[1, None, 3, 4]) == [None] * 4
    assert values(f"{total}(gap where n != 6)", gap=[1, None, 3, 4]) == [8] * 4


def test_a_function_may_take_and_give_texts_and_truth_values():
    word = function(lambda holds: np.where(holds, "tried", "new"), Type.TEXT, (Type.TRUTH,))
    length = function(lambda texts: np.strings.str_len(texts), arguments=(Type.TEXT,))
    assert values(f"{length}({word}(n > 0))") == [5, 5, 5, 3]


def test_an_infinite_result_is_unknown():
    assert values(f"{function(lambda n: np.log2(n / 3))}(n)") == [0, 1, 0, None]


@pytest.mark.parametrize(
    ("choose", "words"),
    [
        (lambda candidates, risk: risk > 0.3, "not among the candidates"),
        (lambda candidates, risk: np.ones_like(candidates), "not among the candidates"),
        (lambda candidates, risk: np.zeros_like(candidates), "kept none"),
        (lambda candidates, risk: candidates[:, 0], "shape"),
        (lambda candidates, risk: candidates.T, "shape"),
        (lambda candidates, risk: None, "shape"),
        (lambda candidates, risk: candidates.astype(int), "where bool is needed"),
        (lambda candidates, risk: np.ma.masked_array(risk > 0, ~candidates), "masked"),
        (lambda candidates, risk: candidates.fill(True) or candidates, "not among the candidates"),
        (lambda candidates, risk: 1 / 0, "ZeroDivisionError"),
        (lambda candidates, risk: sys.exit(0), "SystemExit"),
    ],
)
def test_a_faulty_selector_gives_a_located_refusal_and_no_decision(choose, words):
    rule = doserule.parse(selector(choose))
    for decide in (lambda: rule.run(summary=TABLE), lambda: rule.run_batch(TABLE)):
        with pytest.raises(doserule.DoseRuleError, match=f"<rule>:1:43: `selector_.*{words}"):
            decide()


@pytest.mark.parametrize(
    ("compute", "result", "more"),
    [
        (lambda x: x[:2], Type.NUMBER, {}),
        (lambda x: 0.0, Type.NUMBER, {}),
        (lambda x: x > 0, Type.NUMBER, {}),
        (lambda x: x.astype(str), Type.NUMBER, {}),
        (lambda x: x, Type.TRUTH, {}),
        (lambda x: np.ones(x.shape, int), Type.TRUTH, {}),
        (lambda x: np.full(x.shape, 2), Type.TRUTH, {"sees_unknown": True}),
        (lambda x: np.full(x.shape, -2), Type.TRUTH, {"sees_unknown": True}),
        (lambda x: x, Type.TEXT, {}),
        (lambda x, where: x, Type.NUMBER, {"aggregate": True}),
        (lambda x: {}["key"], Type.NUMBER, {}),
    ],
)
def test_a_faulty_function_gives_no_decision(compute, result, more):
    with pytest.raises(doserule.DoseRuleError, match=r"`function_\d+` failed"):
        values(f"{function(compute, result, **more)}(overdose)")


def test_a_plug_in_that_alters_its_input_changes_nothing():
    def erase(risk):
        risk[...] = 0
        return risk

    text = f"admissible where {function(erase)}(overdose) < 1 and overdose <= 0.25;"
    text += "select highest dose; else none"
    assert [row.values["overdose"] for row in run(text).table] == TABLE["overdose"]
    assert decided(text) == ["40"]
    mine = np.array([TABLE["overdose"]])
    doserule.parse(text).run_batch({**TABLE, "overdose": mine})
    assert mine.tolist() == [TABLE["overdose"]]


def test_a_plug_in_cannot_alter_a_result_that_it_has_returned():
    kept = []

    def remember(candidates, risk):
        kept.append(candidates)
        return candidates

    def tamper(risk):
        for earlier in kept:
            earlier.fill(True)
        return risk

    assert decided(selector(remember).replace("highest dose", f"highest {function(tamper)}(dose)")) == ["40"]


_answer = []
_OBEDIENT = selector(lambda candidates, risk: np.broadcast_to(_answer[-1], candidates.shape))


@given(arrays(bool, (4, 1)))
def test_whatever_a_selector_returns_no_inadmissible_dose_is_recommended(answer):
    _answer.append(answer)
    try:
        (selected,) = doserule.parse(_OBEDIENT).run_batch(TABLE)["final"].selected
        assert selected.sum() == 1 and not selected[3]
    except doserule.DoseRuleError:
        assert answer[3] or not answer.any()


@pytest.mark.parametrize(
    ("plugin", "words"),
    [
        (Function("abs", lambda x: x, arguments=NUMBER, result=Type.NUMBER, wording="{0}"), "taken"),
        (Selector("highest", lambda c, x: c, arguments=NUMBER, wording="{0}"), "taken"),
        (
            Function("mean", lambda x: x, arguments=NUMBER, result=Type.NUMBER, wording="{0}"),
            "word of the language",
        ),
        (
            Function("Odds!", lambda x: x, arguments=NUMBER, result=Type.NUMBER, wording="{0}"),
            "small letters",
        ),
        (Function("f", lambda x, y: x, arguments=NUMBER, result=Type.NUMBER, wording="{0}"), "signature"),
        (
            Function("f", lambda x: x, arguments=NUMBER, result=Type.NUMBER, wording="{0}", aggregate=True),
            "signature",
        ),
        (Function("f", lambda x: x, arguments=(float,), result=Type.NUMBER, wording="{0}"), "Type.NUMBER"),
        (Function("f", lambda x: x, arguments=NUMBER, result=Type.NUMBER, wording="{0} {1}"), "wording"),
        (Function("f", abs, arguments=NUMBER, result=Type.NUMBER, wording="", trends=("up",)), "trends"),
        (Function("f", abs, arguments=NUMBER, result=Type.NUMBER, wording="", trends="rises"), "trends"),
        (Function("f", abs, arguments=NUMBER, result=Type.NUMBER, wording="", range=(1, 0)), "range"),
        (Selector("s", lambda c: c, arguments=NUMBER, wording="{0}"), "signature"),
        (Model("m", dict), "ToxicityModel"),
        (len, "a Function, a Selector or a Model"),
    ],
)
def test_a_faulty_declaration_is_refused_at_registration(plugin, words):
    with pytest.raises(doserule.DoseRuleError, match=words):
        register(plugin)


@given(st.sampled_from(["__import__", "eval", "exec", "open", "print"]))
def test_a_rule_cannot_reach_python(name):
    with pytest.raises(doserule.DoseRuleError, match="there is no function"):
        doserule.parse(f'eligible where {name}("os") == 1; select all; else none')


def finding_codes(condition):
    return [
        f.code
        for f in doserule.parse(f"admissible where {condition}; select highest dose; else none").check()
    ]


def test_a_function_that_states_its_trend_can_be_the_overdose_control():
    rising = function(lambda p: p / (1 - p), trends=("rises",))
    falling = function(lambda p: (1 - p) / p, trends=("falls",))
    silent = function(lambda p: p / (1 - p))
    assert finding_codes(f"{rising}(overdose) <= 1 / 3") == finding_codes(f"{falling}(overdose) >= 3") == []
    for condition in (
        f"{rising}(overdose) >= 1 / 3",
        f"{falling}(overdose) <= 3",
        f"{silent}(overdose) <= 1 / 3",
    ):
        assert finding_codes(condition) == ["no-overdose-control"]


def test_a_fallback_cannot_lose_a_limit_that_goes_through_a_function():
    odds = function(lambda p: p / (1 - p), trends=("rises",))
    with pytest.raises(doserule.DoseRuleError, match="would lose this safety limit"):
        doserule.parse(
            f"admissible where n > 0; eligible where {odds}(overdose) < 1;"
            "select all; else select all; else none"
        )


def test_a_stated_range_shows_a_condition_that_cannot_hold():
    share = function(np.tanh, range=(-1, 1))
    assert finding_codes(f"overdose <= 0.25 and {share}(auc) > 2") == ["never-true"]


@pytest.fixture
def own_registry(monkeypatch):
    for kind in (Function, Model):
        registry.find(kind, "none")
    monkeypatch.setattr(registry, "_plugins", dict(registry._plugins))


@pytest.mark.parametrize("name", ["log", "exp", "logit", "sqrt", "power", "round", "at_or_above", "level"])
def test_a_plug_in_keeps_a_name_that_the_language_has_since_taken(name, own_registry):
    register(
        Function(name, lambda x: x + 1, arguments=NUMBER, result=Type.NUMBER, wording="one more than {0}")
    )
    assert values(f"{name}(n)") == [4, 7, 4, 1]
    trace = run(f"select highest {name}(n); else none")
    assert [plugin.name for plugin in trace.plugins] == [name]
    assert f"by the plug-in “{name}”" in " ".join(trace.rule.reading)
    assert doserule.verify(trace).ok


@pytest.mark.parametrize("name", ["crm", "combination"])
def test_a_plug_in_model_keeps_its_name_and_its_own_setting_called_events(name, own_registry):
    class Own(Beta):
        events: int

    register(Model(name, Own))
    model = doserule.parse(f"model {name}(a = 1, b = 1, events = 4); select all; else none").program.model
    assert (model.settings.events, model.events) == (4, "dlt")


def test_no_plug_in_changes_the_arithmetic_of_a_setting(own_registry):
    register(Function("sqrt", lambda x: x, arguments=NUMBER, result=Type.NUMBER, wording="{0}"))
    assert (
        doserule.parse("model beta(a = sqrt(4), b = 1); select all; else none").program.model.settings.a == 2
    )


def test_an_installed_plug_in_keeps_such_a_name_too(tmp_path):
    (tmp_path / "decimal_log.py").write_text(
        "import numpy\nfrom doserule.plugins import Function, Type\n"
        "LOG = Function('log', lambda x: numpy.log10(x),"
        " arguments=(Type.NUMBER,), result=Type.NUMBER, wording='{0}')"
    )
    (about := tmp_path / "decimal_log-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: decimal-log\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[doserule.plugins]\nlog = decimal_log:LOG\n")
    script = (
        "import doserule\n"
        "rule = doserule.parse('eligible where log(dose) < 1.5; select highest dose; else none')\n"
        "print(*rule.run(summary={'dose': [3, 20, 40]}).decisions[0].doses)"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.split() == ["20"], done.stderr
