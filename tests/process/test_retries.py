"""Trying again."""

import pytest

from partsynth.process.retries import retried


@pytest.mark.parametrize(
    ("errors", "raised", "pauses"),
    [([], None, []), ([OSError] * 2, None, [1, 2]), ([OSError] * 3, OSError, [1, 2]), ([KeyError], KeyError, [])],
)
def test_only_errors_that_may_pass_get_more_attempts(monkeypatch, errors, raised, pauses):
    waiting, slept = list(errors), []
    monkeypatch.setattr("time.sleep", slept.append)

    def action():
        if waiting:
            raise waiting.pop()
        return "made"

    try:
        outcome = retried(action, 3, lambda error, attempt: attempt if isinstance(error, OSError) else None)
    except Exception as error:
        outcome = type(error)
    assert outcome == (raised or "made") and slept == pauses and not waiting
