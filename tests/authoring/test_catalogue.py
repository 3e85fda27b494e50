import json

import pytest
from helpers import command

import doserule
from doserule.authoring import run_tests
from doserule.core.installation import code_digest, platform_name
from doserule.rule.catalogue import catalogue, description


@pytest.mark.parametrize("name", catalogue())
def test_a_catalogue_rule_is_described_sound_formatted_and_fully_exercised(name):
    path = catalogue()[name]
    results = run_tests([name])
    assert results.passed
    assert results.rules[0].gaps == []
    assert all(one.proved for one in results.rules[0].properties)
    assert results.rules[0].properties or not doserule.load(name).program.trial
    assert doserule.check(name).findings == []
    assert command("fmt", "--check", path).status == 0
    assert 20 < len(description(path)) < 160


def test_the_installation_check_names_every_version_and_rule():
    status, out, _ = command("test")
    assert status == 0
    assert f"doserule {doserule.__version__}\npython 3." in out
    assert f"platform {platform_name()}\ncode digest {code_digest()}\n" in out
    assert all(f"{name} ({doserule.load(name).digest[:12]})" in out for name in catalogue())


def test_three_plus_three_finds_the_last_safe_dose_before_a_certainly_toxic_one(tmp_path):
    scenarios = tmp_path / "scenarios.csv"
    scenarios.write_text("scenario,10,20,40,60,80,120\ncliff,0,0,0,1,1,1\nfirst,0.3,1,1,1,1,1\n")
    done = command("simulate", "three-plus-three", "--scenarios", scenarios, "--exact", "--json")
    cliff, first = json.loads(done.out)["scenarios"]
    assert cliff["selected"] == pytest.approx([0, 0, 1, 0, 0, 0])
    assert cliff["patients"] == pytest.approx([3, 3, 6, 3, 0, 0])
    at_most_one_of_six = 0.7**6 + 6 * 0.3 * 0.7**5
    assert first["selected"][0] == pytest.approx(at_most_one_of_six)
    assert first["none"] == pytest.approx(1 - at_most_one_of_six)
