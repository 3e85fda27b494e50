"""The rule that a trace holds, and whether it is the protocol's."""

from collections.abc import Iterator

from doserule.audit.differences import refusal_is_fault
from doserule.core import registry
from doserule.core.errors import refusal
from doserule.language.meaning import unshared_statements
from doserule.records.fault import Fault
from doserule.records.trace import Plugin, Trace
from doserule.rule import Rule, parse

_KINDS = {"function": registry.Function, "selector": registry.Selector, "model": registry.Model}


def embedded_rule(trace: Trace) -> Rule:
    # A broken installation must be refused as such, before it can pass for a fault of the trace.
    missing = [plugin for plugin in trace.plugins if not _is_installed(plugin)]
    try:
        with refusal_is_fault("the trace's rule does not compile", "rule.text"):
            return parse(trace.rule.text, trace.rule.name)
    except Fault:
        for plugin in missing:
            if plugin.name in trace.rule.text.lower():
                source = f"{plugin.distribution} {plugin.version or '(no version was recorded)'}"
                message = f"this trace needs the {plugin.kind} `{plugin.name}`, from {source}"
                raise refusal(message, advice="install that plug-in, and verify again") from None
        raise


def require_protocol_rule(trace: Trace, embedded: Rule, protocol: Rule) -> None:
    if embedded.digest != protocol.digest:
        message = f"the trace's rule is not the rule in {protocol.name}"
        raise Fault(message, "rule.text", _differing_statements(embedded, protocol))
    if (
        protocol.file_sha256
        and protocol.file_sha256 == trace.inputs[0].sha256
        and embedded.text != protocol.text
    ):
        raise Fault(
            f"the trace has the SHA-256 of {protocol.name}, but other comments or layout", "rule.text"
        )


def _is_installed(plugin: Plugin) -> bool:
    return registry.find(_KINDS[plugin.kind], plugin.name) is not None


def _differing_statements(embedded: Rule, protocol: Rule) -> Iterator[str]:
    for side, line, text in unshared_statements(embedded.program, protocol.program):
        yield f"only in {protocol.name if side else 'the trace'}, line {line}: {text}"
