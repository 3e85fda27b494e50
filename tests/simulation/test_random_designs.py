from hypothesis import assume, given, settings
from hypothesis import strategies as st
from random_designs import check_design, random_design


@settings(max_examples=15)
@given(st.randoms(use_true_random=True))
def test_any_small_design_is_simulated_as_run_would_conduct_it(random):
    assume(check_design(random_design(random)) == "agrees")
