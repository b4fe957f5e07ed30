import multiprocessing
import time

from tasks.runtime.preloading import preloading


def test_a_fork_waits_for_the_work():
    done = []
    with preloading(lambda: (time.sleep(0.2), done.append(True))):
        child = multiprocessing.get_context("fork").Process(target=lambda: done[0])
        child.start()
        child.join()
    assert child.exitcode == 0


def test_a_fault_in_the_work_is_left_for_its_real_use(recwarn):
    with preloading(lambda: 1 / 0):
        pass
    assert not recwarn.list
