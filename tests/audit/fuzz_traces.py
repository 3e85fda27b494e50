"""A damaged or forged record gets an answer or a refusal that names the file, and never a crash.

Run by hand: `PYTHONPATH=tests python tests/audit/fuzz_traces.py SECONDS`.
"""

import copy
import json
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from audit import meetings
from audit.forging import written
from audit.kept import EVIDENCE, FORMAT_1, KEPT, rule_file, text_of
from audit.meetings import DATA, records
from fuzzing import fuzz

import doserule
from doserule.records.verification import TrialLog
from doserule.render import trial_log_view, verification_view

BYTES = [b"", b"\0", b"\xff", b"\xef\xbb\xbf", b"\\ud800", b"NaN", b"1e999", b"9" * 5000, b"[" * 5000]
BYTES += [bytes([byte]) for byte in b'"\\{}[],:-.0e \n']
VALUES = [None, True, False, 0, 1, -1, 0.5, 1e-300, 5e-324, 1e15, 1e308, -1e308, [], {}, [None], ["10"]]
VALUES += ["", " ", "NA", "\0", "\x1b[2J", "<script>", "`", "{0}", "a/b", "10 mg", "1e99", "x" * 5000]
VALUES += ["dose", "draws", "data", "summary", "model", "rule", "unordered", "row", "high-rhat", "unstable"]


class Case(NamedTuple):
    name: str
    resealed: bool
    with_files: bool
    edits: list
    """For bytes, (start, length, new). For a resealed trace, (path, action, new)."""


def fields(node, path=()):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield (*path, key), node[key]
        if isinstance(node[key], dict | list):
            yield from fields(node[key], (*path, key))


CHAIN, RULE = records(), doserule.load(meetings.RULE)
TEXTS = {f"old {name}": (KEPT / f"{name}.json").read_bytes() for name in FORMAT_1}
TEXTS |= {name: text_of(name).encode() for name in EVIDENCE}
TEXTS |= {name: record.model_dump_json().encode() for name, record in CHAIN.items()}
FIELDS = {name: list(fields(json.loads(text))) for name, text in TEXTS.items()}


def kind(path):
    return [key for key in path if isinstance(key, str)], isinstance(path[-1], int)


def damage(random):
    name, resealed, edits = random.choice(list(TEXTS)), random.random() < 0.8, []
    for _ in range(random.choice([1, 1, 2, 3])):
        if not resealed:
            start = random.randrange(len(TEXTS[name]))
            edits.append((start, random.choice([0, 1, 1, 40, 10**6]), random.choice(BYTES)))
            continue
        section = random.choice(FIELDS[name])[0][0] if random.random() < 0.5 else None
        section = section or random.choice([path[0] for path, _ in FIELDS[name] if len(path) == 1])
        path = random.choice([path for path, _ in FIELDS[name] if path[0] == section])
        alike = [value for other in FIELDS.values() for at, value in other if kind(at) == kind(path)]
        new = random.choice(random.choice([VALUES, alike]))
        edits.append((path, random.choice(["set", "set", "set", "drop", "add"]), new))
    return Case(name, resealed, random.random() < 0.3, edits)


def forged(case):
    document = json.loads(TEXTS[case.name])
    # From the end, so that each edit leaves the places of the others.
    for path, action, new in sorted({edit[0]: edit for edit in case.edits}.values(), reverse=True):
        node = document
        for key in path[:-1]:
            node = node[key]
        if action == "drop":
            del node[path[-1]]
        elif action == "add" and isinstance(node, list):
            node.insert(path[-1], copy.deepcopy(new))
        else:
            node["target" if action == "add" else path[-1]] = copy.deepcopy(new)
    return document


def check(folder, case):
    if case.resealed:
        path = written(folder, forged(case))
    else:
        path, text = folder / "trace.json", bytearray(TEXTS[case.name])
        for start, length, new in case.edits:
            text[start : start + length] = new
        path.write_bytes(text)
    run = case.name.removeprefix("old ")
    given, files = {}, path
    if case.with_files and case.name in CHAIN:
        files = [*list(CHAIN.values())[: list(CHAIN).index(case.name)], path]
    elif case.with_files:
        given = {"rule": rule_file(run), **EVIDENCE[run]}
    try:
        result = doserule.verify(files, **given)
        if result.ok and case.name.startswith("trace"):
            doserule.adopt(path, stop=True, by="SRC", reason="fuzzing")
        if case.name in CHAIN:
            # A run takes the last record on its digest alone, so it meets forgeries that no replay has seen.
            with suppress(doserule.DoseRuleError):
                doserule.report(RULE.run(data=DATA[2], previous=path))
    except doserule.DoseRuleError as error:
        assert error.problems[0].place, error
        return "refused"
    view = trial_log_view if isinstance(result, TrialLog) else verification_view
    assert "<script" not in doserule.report(result).encode().decode()
    assert "\x1b" not in view.screen(result).encode().decode()
    result.model_dump_json()
    if result.ok and not case.resealed:
        assert doserule.load_record(path).digest == json.loads(TEXTS[case.name])["digest"]
    return "passed" if result.ok else "fault"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fuzz(damage, partial(check, Path(scratch)))
