"""The rule that a trace holds, and whether it is the protocol's."""

import os
from collections.abc import Iterator

from doserule.audit.differences import refusal_is_fault
from doserule.core import registry
from doserule.core.errors import DoseRuleError, refusal
from doserule.core.files import PathLike
from doserule.language.compiler import compile_rule, read_rule
from doserule.language.meaning import unshared_statements
from doserule.records.fault import Fault
from doserule.records.trace import Plugin, Trace
from doserule.rule import Rule, load
from doserule.rule.provenance import plugins_of

_KINDS = {"function": registry.Function, "selector": registry.Selector, "model": registry.Model}


def embedded_rule(trace: Trace) -> tuple[Rule, list[str]]:
    """With any doses that the run added; and a remark for each form that is now refused."""
    # A broken installation must be refused as such, before it can pass for a fault of the trace.
    for plugin in trace.plugins:
        if not _is_installed(plugin) and plugin.name in trace.rule.text.lower():
            source = f"{plugin.distribution} {plugin.version or '(no version was recorded)'}"
            message = f"this trace needs the {plugin.kind} `{plugin.name}`, from {source}"
            raise refusal(message, advice="install that plug-in, and verify again")
    with refusal_is_fault("the trace's rule does not compile", "rule.text"):
        rule, remarks = _compiled(trace.rule.text, trace.rule.name)
    recorded = {(plugin.kind, plugin.name) for plugin in trace.plugins}
    for plugin in plugins_of(rule.program):
        if (plugin.kind, plugin.name) not in recorded:
            message = (
                f"the trace names no plug-in for `{plugin.name}`, but here {plugin.distribution} gives it"
            )
            raise Fault(message, "plugins", ["if that replaces a built-in, verify where it is not installed"])
    with refusal_is_fault("no run adds these doses to this rule", "options.add_doses"):
        return rule.with_doses(trace.options.add_doses), remarks


def protocol_rule(rule: PathLike | Rule) -> Rule:
    """The protocol of an old trace may use a form that is now refused."""
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, str | os.PathLike) and os.path.isfile(rule):
        text, file_sha256 = read_rule(rule, os.fspath(rule))
        return Rule(compile_rule(text, os.fspath(rule), replay=True), file_sha256)
    return load(rule)


def require_protocol_rule(trace: Trace, embedded: Rule, protocol: Rule) -> None:
    if embedded.digest != protocol.digest:
        message = f"the trace's rule is not the rule in {protocol.name}"
        raise Fault(message, "rule.text", _differing_statements(embedded, protocol))
    is_same_file = protocol.file_sha256 and protocol.file_sha256 == trace.inputs[0].sha256
    if is_same_file and embedded.text != protocol.text:
        message = f"the trace has the file hash of {protocol.name}, but other comments or layout"
        raise Fault(message, "rule.text")


def _compiled(text: str, name: str) -> tuple[Rule, list[str]]:
    try:
        return Rule(compile_rule(text, name)), []
    except DoseRuleError as error:
        remarks = [f"This release refuses to run the rule: {problem.message}." for problem in error.problems]
        return Rule(compile_rule(text, name, replay=True)), remarks


def _is_installed(plugin: Plugin) -> bool:
    """A built-in of the same name is no stand-in."""
    found = registry.find(_KINDS[plugin.kind], plugin.name)
    return found is not None and registry.provider(found) is not None


def _differing_statements(embedded: Rule, protocol: Rule) -> Iterator[str]:
    for side, line, text in unshared_statements(embedded.program, protocol.program):
        yield f"only in {protocol.name if side else 'the trace'}, line {line}: {text}"
