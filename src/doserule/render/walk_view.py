"""How much a walk covered, and the trial that it found, as `check`, `test` and `compare` show them."""

from doserule.authoring.walking import Walked
from doserule.authoring.witness import Witness
from doserule.core.words import counted
from doserule.render.document import Sheet


def extent(walk: Walked) -> str:
    """`all 1,234 states of the trial`, or no more than was tried."""
    trial = f"a plain trial of up to {walk.max_patients} patients" if walk.plain else "the trial"
    states = counted(walk.states, "state")
    if walk.complete:
        text = f"all {states} of {trial}" if walk.states > 1 else f"the only state of {trial}"
    else:
        text = f"{states} of {trial}: all up to {walk.complete_to} patients, and a sample of the rest"
    if walk.set_aside:
        text += f" (the rule's own trial was set aside, since {walk.set_aside})"
    return f"{text} (with a sampled model, a close call may go either way)" if walk.sampled_model else text


def witness_sheet(witness: Witness, caption: str = "") -> Sheet:
    cells = witness.cells()
    return Sheet(list(cells), list(zip(*cells.values(), strict=True)), caption)
