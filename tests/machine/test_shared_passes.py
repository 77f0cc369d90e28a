"""Jobs in step share what they ask for, and none is left waiting."""

import threading

import pytest

from widemargin.machine.shared_passes import in_step, meet
from widemargin.machine.threads import checkpoint, thread_budget


def together(count):
    """So that every job has joined before the first of them asks for anything."""
    arrived = set()

    def arrive(number):
        arrived.add(number)
        while len(arrived) < count:
            meet()
        meet()

    return arrive


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_requests_are_served_together_and_each_job_gets_its_own_answer(n_jobs):
    served = []
    arrive = together(6)

    def squares(numbers):
        served.append(len(numbers))
        return [number**2 for number in numbers]

    def job(number):
        arrive(number)
        return [meet(number + turn, squares) for turn in range(10 * number)]

    with thread_budget(n_jobs):
        found = in_step(job, range(6), most=6)
    assert found == [[(number + turn) ** 2 for turn in range(10 * number)] for number in range(6)]
    assert sum(served) == 150
    assert len(served) <= 55  # the longest job's 50, and a few while the others caught up


def test_a_pass_that_is_made_while_serving_waits_for_nobody():
    def serve(numbers):
        return [meet(number, list) + 1 for number in numbers]

    with thread_budget(2):
        found = in_step(lambda number: [meet(number, serve) for _ in range(30)], range(4), most=4)
    assert found == [[number + 1] * 30 for number in range(4)]


def test_no_more_jobs_run_at_once_than_the_budget_allows():
    running = []
    most_running = []

    def job(number):
        for _ in range(20):
            running.append(number)
            threading.Event().wait(1e-4)
            most_running.append(len(running))
            running.remove(number)
            meet()

    with thread_budget(1):
        in_step(job, range(8), most=8)
    assert max(most_running) == 1


@pytest.mark.parametrize("where", ["job", "server"])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_ends_every_job(error, where):
    def serve(turns):
        if where == "server" and max(turns) >= 3:
            raise error
        return turns

    def job(number):
        for turn in range(50):
            checkpoint()
            if where == "job" and (number, turn) == (2, 3):
                raise error
            meet(turn, serve)

    with thread_budget(2), pytest.raises(error):
        in_step(job, range(5), most=5)
