"""A sampled model with extreme settings is refused, distrusted, or fitted to its stated accuracy.

Run by hand: `PYTHONPATH=tests python tests/inference/fuzz_models.py SECONDS`.
"""

from fuzzing import fuzz

import doserule

EXPRESSIONS = ["mean(tox)", "sd(1 * tox)", "median(logit(tox))", "P(tox == max(tox))", "P(tox > dlt / n)"]


def trial(random):
    def number(usual, *odd):
        return usual if random.random() < 0.85 else random.choice(odd)

    def normal(weight=""):
        mean, sd = (
            f"[{number(-1, -1000, 30)}, {number(0, -50, 1000)}]",
            f"[{number(2, 1e-6, 1000)}, {number(1, 1e-6, 50)}]",
        )
        return f"normal({weight}mean = {mean}, sd = {sd}, correlation = {number(0, 0.9999, -0.9999)})"

    def borrowing(median):
        if not borrows:
            return ""
        between = f", between = lognormal(median = {median}, sd = {number(0.7, 0, 3)})"
        return between + random.choice(["", f", exchangeable = {number(0.8, 0, 1, 1e-9)}"])

    def curve():
        prior = random.choice([normal(), f"[{normal('weight = 0.9, ')}, {normal('weight = 0.1, ')}]"])
        medians = f"[{number(0.25, 0, 100)}, {number(0.1, 0, 100)}]"
        return f"reference = {number(20, 1e-30, 1e30)}, prior = {prior}{borrowing(medians)}"

    kind, window = random.choice(["blrm", "crm", "combination"]), random.choice(["", ", window = 28"])
    borrows, rows = kind != "crm" and random.random() < 0.5, range(random.choice([1, 6, 20]))
    shape = random.choice(["linear", "saturating"])
    eta = f"{shape}(mean = {number(0, 1000)}, sd = {number(1, 0, 1000)}{borrowing(0.1)})"
    settings = {
        "blrm": curve(),
        "crm": f"skeleton = [{number(0.1, 1e-300)}, {number(0.3, 0.999999999)}], sd = {number(1, 1e-6, 100)}",
        "combination": f"a = blrm({curve()}), b = blrm({curve()}), interaction = {eta}",
    }
    amounts = {"a": [0, 20], "b": [10, 20]} if kind == "combination" else {"dose": [10, 20]}
    data = {name: [random.choice(values) for _ in rows] for name, values in amounts.items()}
    data |= {"patient": [f"p{row}" for row in rows], "dlt": [int(random.random() < 0.3) for _ in rows]}
    text = "doses a = 0, 20 mg with b = 10, 20 mg;" if kind == "combination" else "doses 10, 20 mg;"
    if window:
        data["followup"] = [random.choice([0, 14, 28, 28, 99]) for _ in rows]
    if borrows:
        text += 'group "new" borrows from "old";'
        data["group"] = [random.choice(["new", "old"]) for _ in rows]
    text += f"model {kind}({settings[kind]}{window}); define overdose = P(tox >= 0.33);"
    return f"{text} define x = {random.choice(EXPRESSIONS)}; select all; else none", data


def check(case):
    text, data = case
    try:
        trace = doserule.parse(text).run(data=data)
    except doserule.DoseRuleError as error:
        assert "failed:" not in str(error), error
        return "refused"
    if any(finding.code == "fit-not-converged" for finding in trace.findings):
        return "distrusted"
    assert all((row.mcse.get("overdose") or 0) <= 0.003 for row in trace.table)
    return "ran"


if __name__ == "__main__":
    fuzz(trial, check)
