"""Where a result came from: its files, its options, the software and the plug-ins."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import lark
import numpy as np
import pydantic

from doserule.core import registry
from doserule.core.version import __version__
from doserule.language import tree
from doserule.records import trace as records


class Provenance(NamedTuple):
    inputs: Sequence[records.InputFile]
    headers: Mapping[str, str]
    options: records.Options
    cutoff: str | None = None
    effort: int = 1
    """The multiple of the usual draws that a sampled model was fitted with."""


def versions() -> dict[str, str]:
    python = ".".join(map(str, sys.version_info[:3]))
    return {
        "doserule": __version__,
        "python": python,
        "numpy": np.__version__,
        "lark": lark.__version__,
        "pydantic": pydantic.VERSION,
    }


def plugins_of(program: tree.Program) -> Iterator[records.Plugin]:
    used: list[registry.Plugin | None] = [model.kind for model in program.models.values()]
    used += [node.function for node in program.nodes() if isinstance(node, tree.Call)]
    used += [step.selector for one in program.decisions for branch in one.branches for step in branch.steps]
    for plugin in dict.fromkeys(used):
        if plugin and (provider := registry.provider(plugin)):
            fields = {"kind": type(plugin).__name__.lower(), "name": plugin.name, **provider._asdict()}
            yield records.Plugin.model_validate(fields)
