"""Whether supplied draws can be relied on. Those that cannot make a decision provisional."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from doserule.core.errors import Finding
from doserule.core.numbers import show
from doserule.core.values import Numbers, Values
from doserule.evidence.probability_checks import FEWEST_EFFECTIVE, UNRELIABLE_DRAWS
from doserule.inference.diagnostics import SHORTEST_CHAIN, mixing
from doserule.trial.doses import Doses

RHAT_NOTED = 1.01
RHAT_DISTRUSTED = 1.05

_STRETCH = 32
"""So many different draws in a row do not come again by chance, however coarsely they were rounded."""
_SHARE_REPEATED = 0.01
_SHARE_RESAMPLED = 0.25
_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER_ODD = np.uint64(0xC2B2AE3D27D4EB4F)


class Doubts(NamedTuple):
    """About one variable or column."""

    rhat: Numbers
    fault: Finding | None

    @property
    def distrusted(self) -> bool:
        return self.fault is not None or bool((self.rhat > RHAT_DISTRUSTED).any())


def about_variable(name: str, values: Numbers, chains: tuple[int, ...], doses: Doses) -> Doubts:
    """From its draws, as (doses, draws)."""
    rhat, bulk_ess = mixing(values, chains)
    fault = _too_short(chains) or _stuck(name, values, chains, doses) or _repeated(name, values)
    return Doubts(rhat, fault or too_few_effective(name, bulk_ess, doses))


def findings_of(doubts: Mapping[str, Doubts], doses: Doses) -> list[Finding]:
    """The first fault, since the rest mostly follow from it, and the worst R-hat."""
    findings = [one.fault for one in doubts.values() if one.fault][:1]
    largest = {name: np.nan_to_num(one.rhat, posinf=np.inf) for name, one in doubts.items()}
    name = max(largest, key=lambda name: largest[name].max(), default=None)
    if name is not None and (worst := largest[name].max()) > RHAT_NOTED:
        limit = RHAT_DISTRUSTED if worst > RHAT_DISTRUSTED else RHAT_NOTED
        message = f"R-hat of `{name}` is {show(worst, 4)} at {doses.named(int(largest[name].argmax()))}"
        message += f", above {limit}: the chains may not have converged"
        findings.append(Finding("high-rhat", message, advice="run longer chains"))
    return findings


def too_few_effective(name: str, ess: Numbers, doses: Doses) -> Finding | None:
    if not (ess < FEWEST_EFFECTIVE).any():
        return None
    index = int(np.nanargmin(ess))
    message = f"the draws of `{name}` at {doses.named(index)} are worth {int(ess[index])} independent ones"
    return Finding(UNRELIABLE_DRAWS, f"{message}, under {FEWEST_EFFECTIVE}", advice="run longer chains")


def _too_short(chains: tuple[int, ...]) -> Finding | None:
    if sum(chains) < FEWEST_EFFECTIVE:
        message = f"there are fewer than {FEWEST_EFFECTIVE} draws: {sum(chains)}"
        return Finding(UNRELIABLE_DRAWS, message, advice="run longer chains")
    if max(chains) < SHORTEST_CHAIN:
        message = f"none of the {len(chains):,} chains has {SHORTEST_CHAIN} draws, so they cannot be checked"
        return Finding(UNRELIABLE_DRAWS, message, advice="give an array as (chains, draws, doses)")
    return None


def _stuck(name: str, values: Numbers, chains: tuple[int, ...], doses: Doses) -> Finding | None:
    advice = "check the sampler's start, its step size and its warnings"
    for number, span in enumerate(pairwise(accumulate(chains, initial=0)), 1):
        chain = values[:, slice(*span)]
        if chain.shape[1] >= _STRETCH and all(map(_is_constant, chain)):
            where = f" in chain {number}" if len(chains) > 1 else ""
            return Finding(UNRELIABLE_DRAWS, f"the draws of `{name}` never move{where}", advice=advice)
    for index, row in enumerate(values):
        # No drug gives no toxicity, and rounding makes 0 or 1 of an extreme dose's draws.
        if row[0] not in (0, 1) and _is_constant(row):
            message = f"the draws of `{name}` never move at {doses.named(index)}"
            return Finding(UNRELIABLE_DRAWS, message, advice=advice)
    return None


def _is_constant(row: Numbers) -> bool:
    return bool(row[0] == row[-1] and (row == row[0]).all())


def _repeated(name: str, values: Numbers) -> Finding | None:
    """A draw that follows its twin is a rejected move, which the ESS allows for. A later copy is not."""
    moves = _hashes(values)
    moves = moves[np.append(True, moves[1:] != moves[:-1])]
    distinct = _count_distinct(moves)
    if distinct == len(moves):
        return None
    stretches = _stretches(moves)
    # A few values can only follow each other in a few ways.
    is_copied = distinct > 3 and _count_distinct(stretches) < (1 - _SHARE_REPEATED) * len(stretches)
    is_resampled = distinct < (1 - _SHARE_RESAMPLED) * len(moves) and not _on_a_lattice(values)
    if not (is_copied or is_resampled):
        return None
    message = f"the draws of `{name}` hold copies of each other, so their errors are understated"
    return Finding(
        UNRELIABLE_DRAWS, message, advice="give each draw once, and run each chain with its own seed"
    )


def _hashes(values: Numbers) -> Values:
    hashes = np.zeros(values.shape[1], np.uint64)
    for row in values:
        hashes ^= row.view(np.uint64)
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _stretches(hashes: Values) -> Values:
    """A hash of each run of `_STRETCH` draws, by doubling."""
    length = 1
    while length < _STRETCH:
        hashes = (hashes[:-length] ^ (hashes[:-length] >> np.uint64(29))) * _OTHER_ODD + hashes[length:]
        length *= 2
    return hashes


def _count_distinct(hashes: Values) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + min(1, len(hashes))


def _on_a_lattice(values: Numbers) -> bool:
    """Whether rounding or a grid explains equal draws: the values that occur are then evenly spaced."""
    gaps = np.diff(max(map(np.unique, values), key=len))
    return len(gaps) < 2 or bool(np.isclose(gaps[1:], gaps[:-1], rtol=0.05, atol=0).mean() > 0.15)
