"""What every result of a simulation says about its rule and its trial."""

from typing import Any

from doserule.inference.fitting import is_sampled
from doserule.rule import Rule
from doserule.rule.provenance import plugins_of, versions
from doserule.rule.table_findings import model_findings
from doserule.rule.tracing import finding_record
from doserule.simulation.caveats import Caveats
from doserule.simulation.design import Design
from doserule.simulation.trial_so_far import TrialSoFar, nothing_borrowed


def study_fields(rule: Rule, design: Design, so_far: TrialSoFar, caveats: Caveats) -> dict[str, Any]:
    """The fields of a `Study`."""
    assert design.trial is not None
    findings = [
        *rule.check(),
        *so_far.findings,
        *nothing_borrowed(design.program, has_data=bool(so_far.file or so_far.course.borrowed)),
        *caveats.findings,
        *model_findings(design.program, design.doses),
    ]
    return {
        "format": 1,
        "versions": versions(),
        "plugins": list(plugins_of(design.program)),
        "rule": rule.record,
        "doses": list(design.doses.labels),
        "unit": design.doses.unit,
        "dose_order": design.doses.order,
        "dose_names": list(map(design.doses.named, range(len(design.doses.labels)))),
        "max_patients": design.trial.max_patients,
        "result": design.trial.result,
        "data_file": so_far.file,
        "enrolled": so_far.course.enrolled,
        "pending": so_far.course.pending,
        "borrowed": sum(group.n + len(group.followup) for group in so_far.course.borrowed),
        "model_is_sampled": is_sampled(design.program, design.posterior),
        "window": design.program.window,
        "findings": list(map(finding_record, findings)),
        "undecided_examples": caveats.undecided,
    }
