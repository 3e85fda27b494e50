import argparse
import json
import sys
from typing import Any

from doserule.cli import options as shared
from doserule.cli.console import DECIDED, FAULT_FOUND, complain
from doserule.core.errors import each_or_refuse
from doserule.core.words import counted, listed
from doserule.render.plain_text import finding, paragraph
from doserule.rule import Rule, load
from doserule.trial.columns import COHORT_COLUMNS, COUNT_COLUMNS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_rule(parser, "rules", nargs="+")
    shared.add_json(parser)


def main(options: argparse.Namespace) -> int:
    rules = each_or_refuse(load, options.rules)
    if options.json:
        findings = [entry for rule in rules for entry in _findings(rule)]
        described = [
            {"file": rule.program.source.name, "digest": rule.digest, **rule.reads()._asdict()}
            for rule in rules
        ]
        print(json.dumps({"rules": described, "findings": findings}, indent=2))
    else:
        for rule in rules:
            _print(rule)
    return FAULT_FOUND if any(rule.check() for rule in rules) else DECIDED


def _findings(rule: Rule) -> list[dict[str, Any]]:
    return [
        {"code": code, "message": message, "advice": advice, "file": rule.program.source.name}
        | {"line": place and place.line, "column": place and place.column}
        for code, message, place, advice in rule.check()
    ]


def _print(rule: Rule) -> None:
    findings, (columns, posterior) = rule.check(), rule.reads()
    for found in findings:
        complain(finding(found) + "\n")
    print(
        paragraph(
            f"{rule.program.source.name}: {counted(len(findings), 'finding') if findings else 'no findings'}"
        )
    )
    means = "--data, " if rule.program.model and rule.program.model.settings.can_fit else ""
    sources = {
        "--summary": [name for name in columns if name not in (*COUNT_COLUMNS, *COHORT_COLUMNS)],
        "--data or --summary": [name for name in columns if name in COUNT_COLUMNS],
        "--data with a `cohort` column": [name for name in columns if name in COHORT_COLUMNS],
        f"{means}--draws or --summary": posterior,
    }
    for source, names in sources.items():
        if names:
            print(paragraph(f"needs {listed(names)}, from {source}", "  ", "    "))
    sys.stdout.flush()
