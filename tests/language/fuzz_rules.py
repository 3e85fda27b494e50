"""Any text is refused with its place, or is a rule that explains, formats, runs and verifies.

Run by hand: `PYTHONPATH=tests python tests/language/fuzz_rules.py SECONDS`.
"""

import re
import tomllib

from every_statement import EVERY_STATEMENT
from fuzzing import fuzz
from helpers import ROOT, TABLE

import doserule

RULES = [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("rules/*.rule"))]
RULES += [
    case["rule"] for case in tomllib.loads((ROOT / "tests/cases/language.toml").read_text("utf-8"))["case"]
]
RULES += [EVERY_STATEMENT] * 20
RULES += [
    "doses 10, 20, 40, 60 mg or between; define w = 1 / 2; model beta(a = w, b = sqrt(4) - w);"
    "model raw = beta(a = 1, b = 1, events = dlt); define overdose = P(raw > exp(-1));"
    'waive "short-cohort" because "x"; admissible where not at_or_above(overdose > 0.9);'
    'select highest dose; stop when streak >= 2 and pending == 0 "found"; else none'
] * 10
TOKEN = re.compile(r'#.*|"[^"\n]*"|[\w.]+|[<>=!]=|\S')
WORDS = sorted({word for text in RULES for word in TOKEN.findall(text) if word[0] != "#"})
ODD = [*'\0\n\r\f"#%≤≠−“”\xa0İ²٣\u2028\ufeff\ud800', '""', "1e308", "1e999", "5e-324", "9" * 400, "0", "1."]
# N is a number, C a condition and T a text. The last of each kind end the expression.
FORMS = {
    "N": "(N + N)|(N - N)|N * N|N / N|-N|(N at (C))|(if C then N else N)|sum(N)|min(N where C)|max(N)|"
    "count(C)|abs(N)|greatest(N, N)|least(N, N, N)|isotonic(N, N where C)|log(N)|exp(N)|logit(N)|"
    "sqrt(N)|power(N, N)|round(N, N)",
    "C": "N < N|N <= N|N >= N|N == N|N < N <= N|(C and C)|(C or C)|not C|any(C)|all(C where C)|T == T|"
    "T != T|((C) == (C))|((C) at (C))|(if C then C else C)|dose == T|dose <= T|at_or_above(C)|"
    "at_or_above(C where C)|dose < dose at (C)",
    "T": "(if C then T else T)|(T at (C))|arm|arm",
}
LEAVES = {
    "N": "dose|dose|level|target|overdose|n|dlt|gap|0|1|0.25|0.3|30%|20|1e300",
    "C": "open|n > 0|level == 2|overdose <= 0.25|true|false|admissible|first|open|dlt < 1",
    "T": 'arm|"a"|"D2"|"20"|"NA"|""',
}
SUMMARY = {**TABLE, "gap": [1, None, -3, 1e308], "open": [True, True, False, True]}
EVIDENCE = [
    {"summary": {**SUMMARY, "arm": ["a", "A ", "D2", None], "draws": [400] * 4}},
    {"summary": {**SUMMARY, "arm": ["D1", "20", "true", "D4"], "dose": ["D1", "D2", "D3", "D4"]}},
    {"summary": {name: cells[:1] for name, cells in {**SUMMARY, "arm": ["a"]}.items()}},
    {"summary": {**SUMMARY, "arm": list("abcd"), "dose": ["1+10", "1+20", "2+10", "2+20"]}},
    {"data": {"dose": [10, 20], "n": [3, 3], "dlt": [0, 1], "cohort": [1, 2]}},
]


def expanded(random, template, depth):
    def part(kind):
        forms = FORMS if random.random() < depth / 3 else LEAVES
        return expanded(random, random.choice(forms[kind[0]].split("|")), depth - 1)

    return re.sub(r"\b[NCT]\b", part, template)


def rule_text(random):
    if random.random() < 0.5:
        first = "decision first { admissible where overdose < 0.3; select highest target; else none }"
        second = (
            "admissible where n >= 0; eligible where C; select highest N; ties lowest N, all;"
            'require C else none "no"; stop when C "found"; else select lowest N; else none'
        )
        text = expanded(random, f"define x = N; {first} decision second {{ {second} }}", 2)
        if random.random() < 0.3:
            text = re.sub(r"\blevel\b", lambda _: random.choice(["level(a)", "level(b)", "a"]), text)
            text = re.sub(r'"(D2|20)"', '"2+10"', f"doses a = 1, 2 with b = 10, 20; {text}")
        return text
    words = [word for word in TOKEN.findall(random.choice(RULES)) if word[0] != "#"]
    for _ in range(random.choice([1, 1, 1, 2, 5])):
        donor, start = TOKEN.findall(random.choice(RULES)), random.randrange(len(words) + 1)
        new = [[], [random.choice(WORDS)], [random.choice(ODD)], donor[random.randrange(40) :][:6]]
        new += [[expanded(random, random.choice("NCT"), 2)], words[start : start + 2] * 2, ["\n# note\n"]]
        words[start : start + random.choice([0, 1, 1, 3])] = random.choice(new)
    return " ".join(words)


def check(text):
    try:
        rule = doserule.parse(text)
    except doserule.DoseRuleError as error:
        assert all(problem.place and problem.place.line for problem in error.problems), error
        str(error).encode()
        return "refused"
    rule.explain(), rule.check()
    formatted = doserule.format_rule(text)
    assert doserule.parse(formatted).digest == rule.digest
    assert doserule.format_rule(formatted) == formatted
    ending = "compiled"
    for evidence in EVIDENCE:
        try:
            trace = rule.run(**evidence)
        except doserule.DoseRuleError as error:
            assert "failed:" not in str(error) and error.problems[0].place, error
            continue
        result = doserule.verify(trace, rule=rule, **evidence)
        assert result.ok, result.difference
        doserule.report(trace).encode()
        ending = "ran"
    return ending


if __name__ == "__main__":
    fuzz(rule_text, check)
