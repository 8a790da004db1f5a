from hypothesis import given
from hypothesis import strategies as st

from leverframe.core.breaker import Breaker, Limits

LIMITS = Limits(threshold=3, wait_s=10, max_wait_s=35)
STEPS = ["fail", "fail", "fail", "succeed", "abandon", "wait", "wait", "force", "reset", "try"]


@given(st.lists(st.sampled_from(STEPS), min_size=10, max_size=80))
def test_it_admits_exactly_the_calls_that_a_simple_model_does(steps):
    breaker, now = Breaker(LIMITS), 0
    failures, shut_until, wait_s = 0, None, 10
    for step in steps:
        if step == "wait":
            now += 12
        elif step == "force":
            breaker.force_open()
            shut_until = float("inf")
        elif step == "try":
            breaker.try_now()
            shut_until = shut_until if shut_until in (None, float("inf")) else now
        elif step == "reset":
            breaker.reset()
            failures, shut_until, wait_s = 0, None, 10
        elif shut_until is not None and now < shut_until:
            assert not breaker.admit(now)
        else:
            assert breaker.admit(now)
            assert breaker.state == ("closed" if shut_until is None else "half-open")
            if step == "abandon":
                breaker.abandon()
            elif step == "succeed":
                breaker.succeed()
                failures, shut_until, wait_s = 0, None, 10
            else:
                breaker.fail("boom", now)
                if (failures := failures + 1) >= 3:
                    shut_until, wait_s = now + wait_s, min(2 * wait_s, 35)


def test_a_call_that_began_before_the_breaker_opened_does_not_close_it():
    breaker = Breaker(LIMITS)
    for _ in range(3):
        breaker.fail("boom", 0)
    breaker.succeed()
    breaker.fail("boom", 5)

    assert (breaker.state, breaker.retry_at) == ("open", 10)
