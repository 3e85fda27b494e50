"""What the comments of a Stan CSV file say about its rows."""

import math
import re
from collections.abc import Sequence

from doserule.core.errors import Finding, Place, refusal
from doserule.core.words import counted
from doserule.evidence.cells import quoted

_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S+)")
_APPROXIMATE = {"log_g__", "log_q__", "lp_approx__"}
_SAMPLES = ("sample", "sampling")


class StanRun:
    """For any other file `settings` is empty, and there is no warm-up."""

    def __init__(self, comments: Sequence[str], headers: Sequence[str], file: str) -> None:
        found = {match[1]: match[2] for line in comments if (match := _SETTING.match(line))}
        is_stan = "lp__" in headers or "stan_version_major" in found
        self.settings, self._file = found if is_stan else {}, file
        method = self.settings.get("method", "sample")
        if method == "generate_quantities":
            raise refusal(
                "Stan's output from `generate_quantities` does not say whether it holds warm-up, "
                "or an approximation",
                Place(file),
                "work out the probabilities in the model's own `generated quantities`, and run `sample`\n"
                "or save draws that you know to be after warm-up, with `posterior::as_draws_df()`",
            )
        if method not in _SAMPLES or _APPROXIMATE & {*headers}:
            kind = "an approximation" if method in _SAMPLES else f"its {quoted(method)} method"
            message = f"this is Stan's output from {kind}, which does not sample the posterior"
            raise refusal(message, Place(file), "run the model with `sample`")
        # CmdStan writes num_warmup and num_samples; rstan writes warmup, and iter for the two together.
        warmup, thin = self._count("num_warmup") or self._count("warmup"), self._count("thin") or 1
        samples = self._count("num_samples") or max(0, self._count("iter") - warmup)
        saved = self.settings.get("save_warmup", "0").lower() in ("1", "true")
        adapts = self.settings.get("algorithm", "").lower() != "fixed_param"
        self.warmup = math.ceil(warmup / thin) if saved and adapts else 0
        self._draws = math.ceil(samples / thin)

    def _count(self, name: str) -> int:
        text = self.settings.get(name, "")
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else 0

    def check_comment(self, comment: str, line: int, rows_above: int) -> None:
        if comment.startswith("# Adaptation terminated") and rows_above != self.warmup:
            message = f"warm-up ends here after {counted(rows_above, 'row')}"
            message += f", but the settings above say {self.warmup:,}"
            raise refusal(message, Place(self._file, line), "give each chain's file as Stan wrote it")

    def check_length(self, rows: int) -> list[Finding]:
        draws = rows - self.warmup
        if self.warmup and not 0 < draws <= (self._draws or draws):
            message = f"there are {rows:,} rows, but the settings say {self.warmup:,} of warm-up"
            message += f" and {self._draws:,} draws"
            raise refusal(message, Place(self._file), "give each chain's finished file as Stan wrote it")
        if draws < self._draws:
            message = f"a chain has {draws:,} of the {self._draws:,} draws that Stan was asked for"
            return [
                Finding("unfinished-chain", message, Place(self._file), "check that sampling has finished")
            ]
        return []
