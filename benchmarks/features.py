"""Every command and public call: time and peak memory, small and large, and growth at ten times the size."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import doserule
from benchmarks import inputs
from benchmarks.measure import Command, duration, peak_bytes, seconds

HEADER = ("work", "small", "time", "memory", "large", "time", "memory", "growth at 10×")
Row = tuple[str, ...]
Job = Callable[[], object]


def row(work: str, unit: str, sizes: Sequence[int], job_of: Callable[[int], Job]) -> Row:
    """`sizes` is the small size and the large one. Growth is from a tenth of the large one."""
    small, large = sizes
    times, cells = {}, []
    for size in dict.fromkeys((small, large // 10 or small, large)):
        job = job_of(size)
        (times[size],) = seconds(job, budget=0.3)
        if size in sizes:
            peak = job.peak_bytes() if isinstance(job, Command) else peak_bytes(job)
            cells += [
                f"{size:,} {unit.removesuffix('s' * (size == 1))}",
                duration(times[size]),
                f"{peak / 1e6:,.{int(peak < 1e7)}f} MB",
            ]
    growth = f"{times[large] / times[large // 10]:.1f}×" if large // 10 in times else ""
    return work, *(cells + [""] * 3)[:6], growth


def _rule_file(folder: Path, text: str) -> Path:
    path = folder / f"{abs(hash(text))}.rule"
    path.write_text(text)
    return path


def _rule(clauses: int) -> str:
    return inputs.long_rule(clauses) if clauses > 1 else inputs.ONE_LINE


def rules(folder: Path) -> Iterator[Row]:
    summary, summary_file = inputs.summary(10), inputs.table_file(folder / "summary.csv", inputs.summary(10))
    calls: dict[str, Callable[[str], Job]] = {
        "`parse`": lambda text: partial(doserule.parse, text),
        "`load`, `check`": lambda text: partial(
            lambda path: doserule.load(path).check(), _rule_file(folder, text)
        ),
        "`parse`, `explain`": lambda text: lambda: doserule.parse(text).explain(),
        "`format_rule`": lambda text: partial(doserule.format_rule, text),
        "`run`": lambda text: partial(doserule.parse(text).run, summary=summary),
        "`compare`, no difference": lambda text: partial(
            doserule.compare, doserule.parse(text), doserule.parse(text)
        ),
        "`doserule run`": lambda text: Command("run", _rule_file(folder, text), "--summary", summary_file),
        "`doserule check`": lambda text: Command("check", _rule_file(folder, text)),
        "`doserule explain`": lambda text: Command("explain", _rule_file(folder, text)),
        "`doserule fmt`": lambda text: Command("fmt", "--check", _rule_file(folder, text)),
        "`doserule compare`": lambda text: Command(
            "compare", *(_rule_file(folder, t) for t in (text, text.replace("<=", "<")))
        ),
    }
    for work, job in calls.items():
        yield row(work, "clauses", (1, 200), lambda clauses, job=job: job(_rule(clauses)))
    yield row("`doserule rules`", "catalogue", (1, 1), lambda _: Command("rules"))
    yield row("`doserule test`", "catalogue", (1, 1), lambda _: Command("test"))
    yield row("`run_tests`", "catalogue", (1, 1), lambda _: doserule.run_tests)


def doses(folder: Path) -> Iterator[Row]:
    rule = doserule.parse(inputs.MAX_TARGET)

    def file(count: int, ending: str = "csv") -> Path:
        return inputs.table_file(folder / f"summary-{count}.{ending}", inputs.summary(count))

    def trace(count: int) -> Path:
        path = folder / f"trace-{count}.json"
        path.write_text(rule.run(summary=file(count)).model_dump_json())
        return path

    calls: dict[str, Callable[[int], Job]] = {
        "`run`, mapping": lambda count: partial(rule.run, summary=inputs.summary(count)),
        "`run`, CSV": lambda count: partial(rule.run, summary=file(count)),
        "`run`, xlsx": lambda count: partial(rule.run, summary=file(count, "xlsx")),
        "`run`, with stability": lambda count: partial(
            rule.run, summary={**inputs.summary(count), "draws": [10_000] * count}
        ),
        "`run`, 200 clauses": lambda count: partial(
            doserule.parse(_rule(200)).run, summary=inputs.summary(count)
        ),
        "`run`, BLRM": lambda count: partial(
            doserule.parse(inputs.model_rule(count)).run, data=inputs.data(count)
        ),
        "`run`, 4,000 draws": lambda count: partial(
            doserule.parse(inputs.model_rule(count)).run, draws=inputs.tox(4000, count)
        ),
        "`load_trace`": lambda count: partial(doserule.load_trace, trace(count)),
        "`verify`": lambda count: partial(doserule.verify, trace(count)),
        "`report`": lambda count: partial(doserule.report, rule.run(summary=file(count))),
        "`doserule run --html`": lambda count: Command(
            "run", "max-target", "--summary", file(count), "--html", folder / "r.html"
        ),
        "`doserule verify`": lambda count: Command("verify", trace(count)),
    }
    for work, job in calls.items():
        yield row(work, "doses", (3, 500), job)
    fitted = doserule.parse(inputs.model_rule(10))
    yield row(
        "`run`, BLRM",
        "patients",
        (3, 1000),
        lambda patients: partial(fitted.run, data=inputs.data(10, patients)),
    )
    yield row(
        "`run_batch`",
        "tables",
        (100, 1_000_000),
        lambda count: partial(rule.run_batch, {"dose": inputs.amounts(10), **inputs.tables(count, 10)}),
    )


def draws(folder: Path) -> Iterator[Row]:
    text = inputs.model_rule(10)
    rule = doserule.parse(text)
    yield row(
        "`run`, array", "draws", (1000, 10_000_000), lambda count: partial(rule.run, draws=inputs.tox(count))
    )
    for form in (*inputs.TEXT_FORMS, *inputs.BINARY_FORMS):
        largest = 10_000_000 if form in ("wide", "long", "parameters", "npy") else 1_000_000

        def job(count: int, form: str = form) -> Job:
            return Command(
                "run", _rule_file(folder, text), "--draws", *inputs.draws_files(folder, form, count)
            )

        yield row(f"`doserule run --draws`, {form}", "draws", (1000, largest), job)
        for path in folder.glob(f"{form}-*"):
            path.unlink()


def trials(folder: Path) -> Iterator[Row]:
    rule = doserule.load("full-protocol")
    labels = rule.program.doses.labels
    truths = np.linspace(0.02, [0.3, 0.45, 0.6, 0.75, 0.9], len(labels))
    scenarios = inputs.table_file(
        folder / "scenarios.csv", {"scenario": list("abcde"), **dict(zip(labels, truths, strict=True))}
    )
    command = ("simulate", "full-protocol", "--scenarios", scenarios)
    yield row(
        "`simulate`, 5 scenarios",
        "trials",
        (100, 1_000_000),
        lambda count: partial(doserule.simulate, rule, scenarios, trials=count),
    )
    yield row(
        "`doserule simulate`", "trials", (100, 1_000_000), lambda count: Command(*command, "--trials", count)
    )
    yield row(
        "`doserule simulate --exact --html`",
        "scenarios",
        (5, 5),
        lambda _: Command(*command, "--exact", "--html", folder / "s.html"),
    )
    yield row("`paths`", "cohorts", (1, 5), lambda count: partial(doserule.paths, rule, cohorts=count))
    yield row(
        "`doserule paths`",
        "cohorts",
        (1, 5),
        lambda count: Command("paths", "full-protocol", "--cohorts", count),
    )


PARTS = (rules, doses, draws, trials)
