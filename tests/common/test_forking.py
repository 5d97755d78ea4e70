"""Work in copies of a process. Each case has an interpreter of its own, since pytest's may have threads."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems make no copies")

START = """
import os, signal, threading
from functools import partial
from priorbench.common.forking import call_all
here = os.getpid()
"""


def run(script):
    return subprocess.run([sys.executable, "-c", START + script], capture_output=True, text=True, timeout=60)


def test_values_keep_their_order_and_come_from_several_processes():
    script = """
values = call_all([partial(lambda at: (at, os.getpid()), at) for at in range(7)], 3)
print([at for at, _ in values], len({pid for _, pid in values}), call_all([], 3))
"""
    assert run(script).stdout == "[0, 1, 2, 3, 4, 5, 6] 3 []\n"


def test_the_calls_of_a_killed_copy_are_repeated():
    script = "print(call_all([lambda: 1, lambda: 2 if os.getpid() == here else os.kill(os.getpid(), 9)], 2))"
    assert run(script).stdout == "[1, 2]\n"


def test_a_copys_error_is_raised_once_by_the_caller():
    ended = run("call_all([lambda: 1, lambda: 1 / 0], 2)")
    assert ended.returncode == 1
    assert ended.stderr.count("ZeroDivisionError") == 1


def test_an_error_in_the_caller_ends_the_copies():
    assert "ZeroDivisionError" in run("call_all([lambda: 1 / 0, signal.pause], 2)").stderr


def test_no_copy_is_made_while_another_thread_runs():
    script = """
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(call_all([os.getpid, os.getpid], 2) == [here, here])
"""
    assert run(script).stdout == "True\n"
