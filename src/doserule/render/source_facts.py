"""The rule, files and software behind a result, as every report's provenance lists them."""

from collections.abc import Iterable, Mapping

from doserule.records.trace import Plugin, RuleFile
from doserule.render.document import Code, Fact


def rule_fact(rule: RuleFile) -> Fact:
    return "Rule", [f"{rule.name}, with the rule digest ", Code(rule.meaning)]


def file_fact(role: str, name: str, sha256: str | None) -> Fact:
    if sha256 is None:
        return role, f"{name}: passed in Python, so it has no file hash"
    return f"{role} file", [f"{name}, with the file hash ", Code(sha256)]


def software(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def plugin_facts(plugins: Iterable[Plugin]) -> list[Fact]:
    facts: list[Fact] = []
    for plugin in dict.fromkeys(plugins):
        source = f", from {plugin.distribution} {plugin.version or '(no version)'}"
        facts.append(("Plug-in", [f"The {plugin.kind} ", Code(plugin.name), source]))
    return facts
