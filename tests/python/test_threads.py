"""Other threads, signals and other processes. Endless kernels run only on the CPU."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import cgis
import numpy as np
import pytest
from programs import SCALE, keeper, quietly

# The last position never ends, unless `goal` is even.
COUNT = """PROGRAM count; INTERFACE extern in int goal; extern out int first<N>, second<N>;
CODE CONTROL
forall (f in first) f += 1;
forall (s in second) { int i = 0; while (indexX(s) == N - 1 and i != goal) i += 2; s += i % 2 + 1; }
"""


@pytest.fixture
def interrupt():
    """Presses Ctrl+C soon. It takes another thread, which has to run meanwhile."""
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, old)


@pytest.mark.parametrize("length", [1, 100_000])
def test_ctrl_c_stops_an_endless_kernel(length, interrupt):
    program = quietly(COUNT)
    with pytest.raises(KeyboardInterrupt):
        interrupt()
        program(goal=1, N=length)
    assert (program(goal=4, N=length)["second"] == 1).all()


def test_ctrl_c_lets_a_short_step_end(backend, interrupt):
    count = quietly(COUNT, backend).instance(goal=2, N=100)
    with pytest.raises(KeyboardInterrupt) as caught:
        interrupt()
        count.run(10**15)
    assert not hasattr(caught.value, "__notes__")
    assert count.run()["first"][0] == count["second"][-1] == count.steps


def test_a_step_that_is_cut_off_says_so(interrupt):
    count = quietly(COUNT).instance(goal=1, N=100)
    with pytest.raises(KeyboardInterrupt) as caught:
        interrupt()
        count.run()
    assert "partly updated" in caught.value.__notes__[0] and count.steps == 0
    count["goal"] = 2
    assert count.run().steps == 1


def test_threads_call_one_program_and_take_turns_at_one_instance(backend):
    program, count = (
        cgis.compile(SCALE, backend),
        quietly(COUNT, backend).instance(goal=2, N=9),
    )

    def work(factor):
        count.run(2)
        return program(given=np.ones((200, 200), "f4"), by=factor)["scaled"].mean()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(24))) == list(range(24))
    assert count["first"][0] == 48


def test_the_deepest_program_runs_on_a_small_stack():
    branches = "".join(
        f"if (n == {case}) n = -{case} * n; else " for case in range(600)
    )
    text = f"PROGRAM p; INTERFACE extern inout int n; CODE CONTROL {branches} n = 0;"
    old = threading.stack_size(512 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: quietly(text)(n=599)).result() == {
                "n": -599 * 599
            }
    finally:
        threading.stack_size(old)


def tags(program):
    bodies = program(N=100_000)["s"]
    bodies["tag"] = 1
    return int(program(s=bodies)["s"]["tag"].sum())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::cgis.Warning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_program_goes_to_other_processes(method):
    program = keeper("body s<N>")
    assert tags(program) == 100_000
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(tags, [program]).get(60) == 100_000


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(),
    reason="this system cannot fork",
)
def test_a_forked_process_is_refused_its_parents_gpu():
    cgis.compile(SCALE, "wgpu")
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(cgis.Error, match="was forked"),
    ):
        pool.apply_async(cgis.compile, [SCALE, "wgpu"]).get(60)
