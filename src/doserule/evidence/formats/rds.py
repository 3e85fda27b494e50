"""R's `saveRDS`, through rdata's parser. Its converter would drop the classes that say where chains are."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

from doserule.core.errors import Place, refusal
from doserule.evidence import maxima
from doserule.evidence.arrays import Chain, columns_of, numbered
from doserule.evidence.cell_table import CellTable
from doserule.evidence.frames import table_of
from doserule.evidence.header_search import Expected
from doserule.evidence.supplied import Input

_PACKINGS: dict[bytes, Callable[[BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}


class RValue(NamedTuple):
    """An array for a vector, a list for a list, and None for anything else."""

    value: Any
    attributes: dict[str, "RValue"]

    def attribute(self, name: str) -> list[Any]:
        return list(self.attributes[name].value) if name in self.attributes else []

    def names_along(self, axis: int) -> list[Any]:
        names = self.attribute("dimnames")
        return list(names[axis].value) if len(names) > axis and names[axis].value is not None else []


def read(content: bytes, origin: Input, file: str, expected: Expected) -> list[CellTable]:
    content = _unpacked(content, maxima.unpacked_bytes(origin.role), file)
    if content[:2] not in (b"X\n", b"A\n", b"A\r", b"B\n"):
        raise ValueError("saveRDS() did not write it")
    expanders = dict(DEFAULT_ALTREP_MAP)
    for kind in (b"compact_intseq", b"compact_realseq"):
        expanders[kind] = partial(_sequence, expanders[kind], len(content))
    with warnings.catch_warnings(action="ignore"):
        saved = _plain(parse_data(content, extension=".rds", altrep_constructor_dict=expanders).object)
    chains = _chains(saved, file, with_row_names=origin.role != "draws")
    return numbered([table_of(chain, origin, file) for chain in chains])


def _unpacked(content: bytes, limit: int, file: str) -> bytes:
    if content[:2] not in _PACKINGS:
        return content
    with _PACKINGS[content[:2]](BytesIO(content)) as stream:
        # Seeking measures the content without holding it.
        maxima.refuse_past(stream.seek(limit + 1), limit, "bytes, unpacked,", file)
        stream.seek(0)
        return bytes(stream.read())


def _sequence(expand: Callable[[Any], Any], size: int, state: Any) -> Any:
    """R saves `1:n` as its ends. No column of a table has more rows than the file has bytes."""
    if state.value[0] > max(size, maxima.TABLE_ROWS):
        raise ValueError("it holds a sequence far longer than its table")
    return expand(state)


def _chains(saved: RValue, file: str, *, with_row_names: bool = False) -> list[Chain]:
    classes, value = saved.attribute("class"), saved.value
    if "mcmc.list" in classes or "draws_list" in classes:
        return [chain for item in value for chain in _chains(item, file)]
    if isinstance(value, list) and "draws_rvars" not in classes and (names := saved.attribute("names")):
        columns = _row_names(saved.attribute("row.names")) if with_row_names else []
        for name, item in zip(names, value, strict=True):
            if "mcarray" in item.attribute("class"):
                raise refusal(
                    "this is the result of jags.samples()", Place(file), "save that of coda.samples()"
                )
            if isinstance(item.value, np.ndarray) and item.value.ndim <= 2:
                columns += columns_of(name, item.value, file, item.names_along(1))
        return [columns]
    if isinstance(value, np.ndarray) and value.ndim == 2:
        names, rows = saved.names_along(1), _row_names(saved.names_along(0)) if with_row_names else []
        # A draws_matrix stacks its chains.
        parts = np.split(value, int((saved.attribute("nchains") or [1])[0]))
        return [
            rows + ([*zip(names, part.T, strict=True)] if names else columns_of("tox", part, file))
            for part in parts
        ]
    if isinstance(value, np.ndarray) and value.ndim == 3 and (names := saved.names_along(2)):
        # posterior and rstan both keep (iteration, chain, variable).
        return [[*zip(names, chain.T, strict=True)] for chain in value.swapaxes(0, 1)]
    advice = "save a data frame, a matrix, an mcmc.list, or the result of posterior::as_draws_df()"
    raise refusal(
        f"cannot read this R object ({classes[0] if classes else 'it has no names'})", Place(file), advice
    )


def _row_names(names: list[Any]) -> Chain:
    return [("", names)] if names and isinstance(names[0], str) else []


def _plain(node: Any) -> RValue:
    kind, attributes = node.info.type.name, {}
    if kind == "REF":
        return _plain(node.referenced_object)
    pair = node.attributes
    while pair is not None and pair.info.type.name == "LIST":
        attributes[_plain(pair.tag).value] = _plain(pair.value[0])
        pair = pair.value[1]
    saved = RValue(None, attributes)
    if kind == "SYM":
        return _plain(node.value)
    if kind == "CHAR":
        return saved._replace(value=convert_char(node, default_encoding="utf-8"))
    if kind == "VEC":
        return saved._replace(value=[_plain(item) for item in node.value])
    if kind not in ("STR", "LGL", "INT", "REAL"):
        return saved
    value = np.array([_plain(item).value for item in node.value], object) if kind == "STR" else node.value
    if kind == "REAL":
        # R's NA is a signalling NaN, on which numpy warns.
        value = np.where(np.isnan(value), np.nan, value)
    if "factor" in saved.attribute("class"):
        value = np.array([None, *saved.attribute("levels")], object)[np.ma.filled(value, 0)]
    if shape := saved.attribute("dim"):
        value = value.reshape(shape, order="F")
    return saved._replace(value=value)
