"""What a rule can say of its drugs and of their combinations."""

from doserule.core.values import Numbers
from doserule.language import tree
from doserule.language.tree import Node, children, once_per_node
from doserule.trial.doses import Doses, dose_key


def level_name(drug: str) -> str:
    """The name of the column that `level(drug)` reads."""
    return f"level({drug})"


def drug_columns(doses: Doses) -> dict[str, Numbers]:
    """Each drug's amount and level, as (doses, 1)."""
    columns: dict[str, Numbers] = {}
    if doses.drugs and (grid := doses.grid) is not None:
        for drug, amounts, levels in zip(doses.drugs, grid.T, doses.levels.T, strict=True):
            columns[drug.name], columns[level_name(drug.name)] = amounts[:, None], levels[:, None]
    return columns


def written_key(doses: Doses, text: str) -> str:
    """The key in `Doses.positions` of a dose that a rule writes, where `3.0 + 400` is `3+400`."""
    return "+".join(map(dose_key, text.split("+"))) if doses.drugs else dose_key(text)


@once_per_node
def is_a_dose(node: Node) -> bool:
    """Whether a value is one of the doses itself, with no arithmetic done on it."""
    match node:
        case tree.Name():
            return node.name == "dose"
        case tree.Defined() | tree.At():
            return is_a_dose(children(node)[0])
        case tree.If():
            return is_a_dose(node.then) or is_a_dose(node.otherwise)
    return False


def measures_dose(node: Node) -> bool:
    """Whether a node is the bare name of how much is given: `dose`, `level`, a drug or a drug's level."""
    return isinstance(node, tree.Name) and (node.kind == "drug" or node.name in ("dose", "level"))


def drug_of(node: tree.Name) -> str:
    """The drug whose amount or level a name of the kind `drug` is."""
    return node.name.removeprefix("level(").removesuffix(")")
