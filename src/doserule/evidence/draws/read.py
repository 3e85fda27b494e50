"""Draws from any source: each file, or each chain in it, is a table, and the tables are joined."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from doserule.core.errors import Finding, Place, refusal
from doserule.core.values import Numbers
from doserule.core.words import counted
from doserule.evidence import maxima
from doserule.evidence.arrays import as_array, chain_tables, labels_of, numbered, tox_tables
from doserule.evidence.cell_table import CellTable
from doserule.evidence.dose_list import DoseList
from doserule.evidence.draws.coda import CodaChain, index_in
from doserule.evidence.draws.mixtures import pooled
from doserule.evidence.draws.sample import Collector, Sample
from doserule.evidence.draws.shape_finder import PARAMETER_NAMES, ShapeFinder, is_expected
from doserule.evidence.draws.stream import StreamedTable, TextFile
from doserule.evidence.frames import described, named_columns, table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.headers import Mappings
from doserule.evidence.inline_text import InlineText, inline_name
from doserule.evidence.needs import Needs
from doserule.evidence.probability_checks import UNRELIABLE_DRAWS
from doserule.evidence.scales import doubt_about_numbers
from doserule.evidence.sources import base_name, is_binary, is_path, read_binary
from doserule.evidence.supplied import Draws, Input

_ENOUGH_TO_COMPARE = 8
_MOST_DIVERGENT = 0.01


def read_draws(
    source: Any, needs: Needs, mappings: Mappings, doses: DoseList, progress: bool
) -> tuple[Draws, list[Input], list[Finding]]:
    wanted = needs.variables or {"tox"}
    inputs: list[Input] = []
    findings: list[Finding] = []
    samples: list[Sample] = []
    files: list[str] = []
    digests: set[str | None] = set()
    labels: dict[str, set[str]] = {}
    expected = partial(is_expected, wanted=wanted, mappings=mappings, doses=doses)
    sources: Iterator[list[CellTable]]
    if isinstance(source, InlineText):
        text = TextFile(inline_name("draws"), False, source.content)
        sources = iter([[StreamedTable(text, iter(text), expected)]])
    elif is_path(source) or (isinstance(source, list | tuple) and source and all(map(is_path, source))):
        paths = [os.fsdecode(path) for path in ([source] if is_path(source) else source)]
        sources = _files(paths, expected, progress, inputs)
    else:
        sources = iter([_python_tables(source, mappings)])
    for tables in sources:
        for table in tables:
            shape = ShapeFinder(table, wanted, mappings, doses).shape()
            samples.append(Collector(table, shape, doses).sample())
            files += [table.file] * len(samples[-1].chains)
            findings += table.findings
            for column, values in samples[-1].labels.items():
                if labels.setdefault(table.headers[column].lower(), values) != values:
                    raise pooled(table, column)
            if _layout(samples[-1]) != _layout(samples[0]):
                message = f"this file does not have the same variables as {base_name(files[0])}"
                raise table.refusal(message, "several files must be the chains of one fit")
        if table.input.sha256 in digests:
            raise refusal("these draws are given twice", Place(table.file), "give each chain once")
        digests.add(table.input.sha256)
        inputs.append(table.input)
        tables.clear()
        del table
    chains = tuple(length for sample in samples for length in sample.chains)
    findings += _divergences(sum(sample.divergent for sample in samples), sum(chains))
    joined = {name: _joined([sample.series[name] for sample in samples]) for name in samples[0].series}
    findings += _repeated_chains(joined, chains, files)
    parameters = {}
    if "tox" in wanted - joined.keys() and "log_alpha" in joined and joined.keys() & {"log_beta", "slope"}:
        parameters = _parameters(joined)
    count = len(doses.doses.labels) if doses.doses else 1
    variables = {
        name: values if len(values) == count else np.broadcast_to(values, (count, sum(chains)))
        for name, values in joined.items()
        if name in wanted
    }
    _check_scales(variables, needs, files[0])
    return Draws(variables, parameters, chains), inputs, findings


def _divergences(divergent: int, draws: int) -> list[Finding]:
    if not divergent:
        return []
    message = f"{counted(divergent, 'divergent transition')} in {draws:,} draws: the draws may be biased"
    found = [
        Finding("divergent-transitions", message, None, "raise the acceptance target, or reparameterise")
    ]
    if divergent > _MOST_DIVERGENT * draws:
        found.append(Finding(UNRELIABLE_DRAWS, f"more than {_MOST_DIVERGENT:.0%} of the draws are divergent"))
    return found


def _check_scales(variables: Mapping[str, Numbers], needs: Needs, file: str) -> None:
    for name in filter(needs.yardsticks, sorted(variables.keys() - {"tox"})):
        # `eff` may be a biomarker as well as a probability, so only the values speak.
        if doubt := doubt_about_numbers("", variables[name].mean(axis=1), needs.yardsticks(name)):
            raise refusal(f"the mean of the draws of `{name}` {doubt.message}", Place(file), doubt.advice)


def _layout(sample: Sample) -> dict[str, int]:
    return {name: len(series) for name, series in sample.series.items()}


def _parameters(joined: Mapping[str, Numbers]) -> dict[str, Numbers]:
    log_beta = np.log(joined["slope"][0]) if "log_beta" not in joined else joined["log_beta"][0]
    return {"log_alpha": joined["log_alpha"][0], "log_beta": log_beta}


def _files(
    paths: list[str], expected: Expected, progress: bool, inputs: list[Input]
) -> Iterator[list[CellTable]]:
    """The tables of each file in turn. A CODA index has none, and goes straight to `inputs`."""
    if len(paths) > maxima.CHAINS:
        raise refusal(f"there are more files of draws than the limit of {maxima.CHAINS:,}")
    index = None
    # A shell puts CODAindex.txt after CODAchain1.txt, but it must be read first.
    for path in sorted(paths, key=lambda path: not re.search(r"index|\.ind$", base_name(path).lower())):
        if is_binary(path):
            yield read_binary(path, "draws", expected, maxima.WHOLE_FILE_BYTES)
            continue
        text = TextFile(path, progress)
        blocks = iter(text)
        first = next(blocks, "")
        blocks = chain([first], blocks)
        if index:
            yield [CodaChain(index, text, blocks)]
        elif index := index_in(first):
            inputs.append(Input("draws", base_name(path), text.sha256.hexdigest(), "coda"))
            if len(paths) == 1:
                raise refusal(
                    "this is a CODA index, with no draws", Place(path), "give the chains' files after it"
                )
        elif re.fullmatch(r"codachain[0-9]+\.txt", base_name(path).lower()):
            raise refusal("this is a CODA chain, with no index", Place(path), "give CODAindex.txt as well")
        else:
            yield [StreamedTable(text, blocks, expected)]


def _python_tables(source: Any, mappings: Mappings) -> list[CellTable]:
    origin = described(source, "draws")
    if isinstance(source, list | tuple) and source and all(hasattr(item, "columns") for item in source):
        return numbered([table_of(named_columns(item, "draws"), origin, origin.name) for item in source])
    if isinstance(source, np.ndarray | list | tuple):
        return tox_tables(as_array(source, origin.name), origin, origin.name)
    if not isinstance(source, Mapping) or not any(map(_is_nested, source.values())):
        return [table_of(named_columns(source, "draws"), origin, origin.name)]
    arrays = {str(name): as_array(values, origin.name) for name, values in source.items()}
    # A parameter has no axis of doses, so its two axes are chains and draws.
    parameters = {name for name in arrays if PARAMETER_NAMES.intersection(mappings.names_of(name))}
    if not any(array.ndim > (1 if name in parameters else 2) for name, array in arrays.items()):
        arrays = {name: array[None] for name, array in arrays.items()}
    labels = {str(name): labels_of(values) for name, values in source.items()}
    return chain_tables(arrays, origin, origin.name, labels)


def _is_nested(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return bool(values) and isinstance(values[0], list | tuple | np.ndarray)
    return len(getattr(values, "shape", ())) > 1


def _joined(parts: list[list[Numbers]]) -> Numbers:
    """One array of (doses, draws). Each part is let go as it is copied, so that none is held twice."""
    joined = np.empty((len(parts[0]), sum(len(part[0]) for part in parts)))
    for row in joined:
        np.concatenate([part.pop(0) for part in parts], out=row)
    return joined


def _repeated_chains(
    joined: Mapping[str, Numbers], chains: tuple[int, ...], files: list[str]
) -> list[Finding]:
    """A chain that repeats another would double the effective sample size, and adds nothing to it."""
    seen: dict[tuple[int, bytes], int] = {}
    spans = [slice(*span) for span in pairwise(accumulate(chains, initial=0))]
    for number, span in enumerate(spans):
        start = b"".join(values[:, span][:, :_ENOUGH_TO_COMPARE].tobytes() for values in joined.values())
        other = seen.setdefault((chains[number], start), number)
        if other == number or chains[number] < _ENOUGH_TO_COMPARE:
            continue
        if all(np.array_equal(values[:, span], values[:, spans[other]]) for values in joined.values()):
            advice = "give each chain once, and run each with a seed of its own"
            if files[other] != files[number]:
                raise refusal(
                    f"these are the same draws as in {base_name(files[other])}", Place(files[number]), advice
                )
            message = (
                f"chains {other + 1} and {number + 1} are identical, so Monte Carlo errors are understated"
            )
            return [Finding("identical-chains", message, Place(files[number]), advice)]
    return []
