"""What things are called, and when a phrase needs brackets."""

import re
from typing import NamedTuple

from doserule.core.numbers import show
from doserule.core.quantities import PROBABILITIES
from doserule.core.values import Type
from doserule.language import tree
from doserule.language.drugs import drug_of
from doserule.language.queries import extreme_over_doses, is_named, unaliased
from doserule.language.tree import Node, once_per_node

COUNTED = {"n": "patient", "dlt": "DLT", "cohorts": "cohort"}
_NOUNS = {
    **{name: f"number of {thing}s" for name, thing in COUNTED.items()},
    "last_n": "number of patients in the last cohort",
    "last_dlt": "number of DLTs in the last cohort",
    "tox": "DLT probability",
}
_COLUMN_NOUNS = {"pending": "number of pending patients", "streak": "number of latest cohorts in a row"}
"""A definition may take these names for something else."""
_PLAIN_NOUN = re.compile(
    "[a-z]{2,}(acy|ity|ion|ance|ence|ment|ure)|benefit|cap|cutoff|dose|estimate|level|limit|loss|margin"
    "|rate|response|risk|schedule|step|target|threshold|weight"
)
"""Names that read as nouns. Any other is quoted."""


class Phrase(NamedTuple):
    text: str
    loose: bool = False
    """It has parts of its own, so it needs brackets inside a phrase of the same kind."""
    trailing: bool = False
    """It ends in a condition, which would swallow any words that came after."""

    @property
    def tight(self) -> str:
        return f"({self.text})" if self.loose or self.trailing else self.text

    @property
    def closed(self) -> str:
        return f"({self.text})" if self.trailing else self.text

    @property
    def bare(self) -> str:
        """To follow "the highest"."""
        return self.text[4:] if self.tight.startswith("the ") else f"value of {self.tight}"

    def after(self, words: str) -> "Phrase":
        return Phrase(f"{words} {self.text}", self.loose, self.trailing)


def quoted(text: str) -> str:
    return f"“{text}”"


def exactly(value: float) -> str:
    """With every digit that the number has."""
    return next(text for digits in range(12, 18) if float(text := show(value, digits)) == value)


def noun(node: tree.Name | tree.Defined) -> str:
    """What a column or a definition is called, without an article."""
    if isinstance(node, tree.Name):
        if node.kind == "drug":
            return f"{'amount' if node.name == drug_of(node) else 'level'} of {quoted(drug_of(node))}"
        if node.kind == "column" and node.name in _COLUMN_NOUNS:
            return _COLUMN_NOUNS[node.name]
        if node.events and node.name != "tox":
            return variable_noun(node.name)
    body = unaliased(node)
    is_chance = isinstance(body, tree.Posterior) and body.statistic == "p"
    if node.name in PROBABILITIES and (is_chance or isinstance(body, tree.Name)):
        return f"{node.name} probability"
    if is_chance:
        return f"{quoted(node.name)} probability"
    plain = node.name if _PLAIN_NOUN.fullmatch(node.name) else f"{quoted(node.name)} value"
    return _NOUNS.get(node.name, plain)


def variable_noun(name: str) -> str:
    """What a model's variable is called."""
    return _NOUNS["tox"] if name == "tox" else f"true {quoted(name)} rate"


@once_per_node
def names_another_dose(node: Node) -> bool:
    """Whether an expression's own words speak of any dose but the one in hand."""
    match node:
        case tree.Name():
            return node.kind == "decision" or node.name == "current"
        case tree.Defined():
            return False
        case tree.At():
            return True
        case tree.Call() if node.function.takes_where:
            return not is_plain_total(node)
    return any(map(names_another_dose, tree.children(node)))


def is_plain_total(node: tree.Call) -> bool:
    """The total number of patients, of DLTs or of cohorts."""
    return node.function.adds and is_named(node.arguments[0], *COUNTED) and node.where is None


@once_per_node
def is_condition(node: Node) -> bool:
    match node:
        case tree.Literal():
            return isinstance(node.value, bool)
        case tree.Name():
            return node.kind in ("set", "decision") or node.name == "current"
        case tree.Defined() | tree.At():
            return is_condition(tree.children(node)[0])
        case tree.If():
            return is_condition(node.then) or is_condition(node.otherwise)
        case tree.Call():
            return node.function.result is Type.TRUTH
    return isinstance(node, (tree.Compare, tree.Logic, tree.Not))


def is_tried(node: Node) -> bool:
    match node:
        case tree.Compare(left=tree.Name(name="n"), operator=">", right=tree.Literal(value=0)):
            return True
    return False


def measure_of_one_dose(node: Node) -> str | None:
    """`dose` or `level`, if the node is that of one particular dose."""
    if isinstance(node, tree.At) or extreme_over_doses(node):
        return next((name for name in ("dose", "level") if is_named(tree.children(node)[0], name)), None)
    return None
