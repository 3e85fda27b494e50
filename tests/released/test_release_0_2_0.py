"""The traces, adopted decisions and chains that release 0.2.0 wrote must keep verifying."""

import json
from pathlib import Path

import pytest

import doserule

RELEASE = Path(__file__).parent / "0.2.0"


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


RUNS, CHAINS = read(RELEASE / "runs.json"), read(RELEASE / "chains.json")


@pytest.fixture(autouse=True)
def beside_the_records(monkeypatch):
    monkeypatch.chdir(RELEASE)


@pytest.mark.parametrize("run", RUNS, ids=lambda run: Path(run["trace"]).stem)
def test_a_trace_verifies_alone_and_with_its_rule_and_evidence(run):
    assert doserule.verify(run["trace"]).difference is None
    result = doserule.verify(run["trace"], rule=run["rule"], **(run.get("files") or run["objects"]))
    assert (result.difference, result.complete) == (None, True)


@pytest.mark.parametrize("chain", CHAINS, ids=lambda chain: chain["name"])
def test_a_chain_verifies_and_gives_its_log(chain):
    log = doserule.verify(chain["records"], **chain.get("given", {}))
    assert (log.difference, log.complete) == (None, "given" in chain)
    assert log.tables()["meetings"]["adopted"] == chain["adopted"]
    assert all(read(Path(path))["digest"] in doserule.report(log) for path in chain["records"])


def test_every_record_is_written_again_as_it_was():
    paths = [*RELEASE.glob("traces/*.json"), *RELEASE.glob("chain/*.json")]
    assert len(paths) > len(RUNS)
    for path in paths:
        assert json.loads(doserule.load_record(path).model_dump_json()) == read(path), path.name
