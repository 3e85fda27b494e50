"""One set of evidence for two rules, of which each may read columns or groups that the other does not."""

from collections.abc import Mapping, Sequence
from typing import Any

from doserule.authoring.keywords import EVIDENCE, reading_of
from doserule.core.errors import refusal
from doserule.evidence import Needs
from doserule.evidence.headers import Mappings, header_of, spelling
from doserule.evidence.listing.chosen_rows import choose_rows
from doserule.evidence.listing.column_roles import ALWAYS_READ, Roles, Vocabulary
from doserule.evidence.listing.row_groups import groups_of_rows
from doserule.evidence.sources import open_table, with_sheet
from doserule.rule import Rule
from doserule.simulation.trial_so_far import read_trial
from doserule.trial.columns import FROM_HISTORY
from doserule.trial.course import Course


def course_for_both(rules: Sequence[Rule], data: Any, keywords: Mapping[str, Any]) -> Course:
    """The patients from whom a joint walk starts. A model that does not borrow passes over the borrowed."""
    reader, other = sorted(rules, key=lambda rule: not rule.needs.groups)
    ours, theirs = ([name.lower() for name in rule.needs.groups] for rule in (reader, other))
    if data is not None and theirs and (ours[0], set(ours)) != (theirs[0], set(theirs)):
        message = "the rules read different groups' patients, so one walk cannot start from this data"
        raise refusal(message, advice="give it with --data, to compare the rules on the trial as it stands")
    return read_trial(reader.program, data, reading_of(keywords), beside=[other.program]).course


def keywords_for(rule: Rule, other: Rule, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those for `rule.run`, which set aside what only the `other` rule reads."""
    foreign = _names_read(other.needs) - _names_read(rule.needs)
    if not foreign and rule.needs.groups == other.needs.groups:
        return dict(keywords)
    reading = reading_of(keywords)
    mappings = Mappings(reading["columns"], reading["ignore"])
    given = reading["columns"] or {}
    columns = {name: header for name, header in given.items() if header_of(name).key not in foreign}
    # A header that was mapped must not fall back to its own name.
    aside = {header for header in given.values() if header and header not in columns.values()}
    where = reading["where"]

    if keywords.get("data") is not None:
        source = with_sheet({role: keywords.get(role) for role in EVIDENCE}, reading["sheet"])["data"]
        both = rule.needs._replace(
            groups=rule.needs.groups or other.needs.groups, window=rule.needs.window or other.needs.window
        )
        vocabulary = Vocabulary(
            both, sorted(rule.needs.listed_outcomes | other.needs.listed_outcomes), mappings
        )
        roles = Roles(open_table(source, "data", vocabulary.expects), vocabulary, mappings)
        read = {column for name, found in roles.found.items() if name not in foreign for column in found}
        unread = {column for name in foreign for column in roles.found.get(name, ())} - read
        aside |= {roles.labels[column] for column in unread}
        if (group := roles.column("group")) is not None and rule.needs.groups != other.needs.groups:
            where = _own_rows(rule, other, roles, vocabulary, group, where or {})
            aside = {header for header in aside if spelling(header) != spelling(roles.labels[group])}
    return {**keywords, "columns": columns, "ignore": [*reading["ignore"], *sorted(aside)], "where": where}


def _names_read(needs: Needs) -> set[str]:
    """With those that every run reads, whether or not the rule names them."""
    names = {*needs.columns, *needs.outcomes, *ALWAYS_READ, *FROM_HISTORY, "overdose", "draws", "ess"}
    if needs.groups:
        names.add("group")
    if needs.window:
        names.add("followup")
    return names


def _own_rows(
    rule: Rule, other: Rule, roles: Roles, vocabulary: Vocabulary, group: int, where: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """`where`, narrowed to the rule's groups. A group that neither rule names is refused."""
    own = {name.lower(): name for name in rule.needs.groups or other.needs.groups[:1]}
    names = [*own.values(), *(name for name in other.needs.groups if name.lower() not in own)]
    table = roles.table.with_rows(choose_rows(roles.table, roles, vocabulary, where).rows)
    positions = groups_of_rows(table, group, names)
    kept = sorted({text for text, at in zip(table.texts(group), positions, strict=True) if at < len(own)})
    if not kept:
        advice = "if nobody has been treated yet, say so with a row whose `n` and `dlt` are 0"
        raise table.refusal(f"no row is of the group `{names[0]}`", advice)
    # Two filters on one column would add up, and bring the other rule's patients back.
    label = roles.labels[group]
    rest = {
        header: values
        for header, values in where.items()
        if spelling(header) != spelling(label) and "group" not in vocabulary.names_of(header)
    }
    return {**rest, label: kept}
