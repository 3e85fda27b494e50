"""Why a call cannot be compiled, each as a message and its advice."""

from doserule.core import registry
from doserule.core.errors import did_you_mean
from doserule.core.words import STATISTICS, listed
from doserule.language import tree
from doserule.language.tree import Node, walk

_FUNCTION_ADVICE = {
    **dict.fromkeys(("pr", "prob", "probability"), "did you mean `P`?"),
    "ln": "`log` is the natural logarithm",
    "level": "with one drug, write plain `level`",
}


def unknown_function(written: str, in_setting: bool) -> tuple[str, str]:
    name = written.lower()
    if in_setting:
        known = list(registry.setting_functions())
        advice = (
            f"name each of its settings, as in `{name}(NAME = …)`; the functions here are {listed(known)}"
        )
        return f"`{written}` is not a function that a setting can use", did_you_mean(name, known) or advice
    nearest = did_you_mean(name, [*registry.names(registry.Function), *STATISTICS[1:]])
    advice = _FUNCTION_ADVICE.get(name) or nearest or "if a plug-in provides it, install that plug-in"
    return f"there is no function `{written}`", advice


def posterior_fault(written: str, argument: Node) -> tuple[str, str] | None:
    inside = list(walk([argument]))
    if any(isinstance(part, tree.Posterior) for part in inside):
        return "one posterior function cannot use another", "define them one by one"
    kinds = {part.kind for part in inside if isinstance(part, tree.Name)}
    if "decision" in kinds:
        return "a posterior function cannot use a decision", "use `at` outside of it"
    if not kinds & {"draws", "invalid"}:
        advice = "it is taken over the posterior, not over doses: use `tox` in it, as in `mean(tox)`"
        return f"nothing in this `{written}(…)` varies from draw to draw", advice
    return None
