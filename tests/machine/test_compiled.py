"""The cache of compiled code, and Ctrl-C in the compiler, on a tiny copy of `machine`."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
import typing
import zipfile
from pathlib import Path

import pytest
from marks import slow_except
from numba.extending import is_jitted

import widemargin.solvers
from widemargin import machine

CALLEE = """
from .machine.compiled import compiled
@compiled
def step(x):
    return x + {}
"""
CALLER = """
from .callee import step
from .machine.compiled import compiled
@compiled
def twice(x):
    return step(step(x))
"""
REPORT = "print(twice(0), 'loaded' if twice.stats.cache_hits else 'compiled')"


class Scratch:
    def __init__(self, folder):
        self.folder = folder
        self.package = folder / "tiny"
        source = Path(machine.__file__).parent
        shutil.copytree(source, self.package / "machine", ignore=shutil.ignore_patterns("__py*"))
        self.write("__init__.py", "")
        self.write("callee.py", CALLEE.format(1))
        self.write("caller.py", CALLER)

    def write(self, name, text):
        (self.package / name).write_text(text)

    def run(self, program=REPORT, **variables):
        """What the program prints. It must end well, with nothing swallowed on the way."""
        variables = os.environ | {"NUMBA_CACHE_DIR": str(self.folder / "cache")} | variables
        command = [sys.executable, "-B", "-c", f"from tiny.caller import twice\n{program}"]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=300
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def cached(self):
        return sorted(path for path in (self.folder / "cache").rglob("*") if path.is_file())


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


@pytest.mark.slow
def test_a_change_in_a_callee_is_noticed_and_leaves_no_stale_file(scratch):
    assert scratch.run() == "2 compiled"
    assert scratch.run() == "2 loaded"
    stale = scratch.cached()
    for numbas_own in "gone.f-3.py311.nbi", "gone.f-3.py311.1.nbc":
        stale[0].with_name(numbas_own).touch()
    scratch.write("callee.py", "\n\n" + CALLEE.format(5))
    assert scratch.run() == "10 compiled"
    assert len(scratch.cached()) == len(stale) == 2
    assert set(scratch.cached()).isdisjoint(stale)


@pytest.mark.slow
def test_each_signature_is_kept(scratch):
    program = "print(twice(1), twice(0.5), len(twice.stats.cache_hits))"
    assert [scratch.run(program) for _ in range(2)] == ["3 2.5 0", "3 2.5 2"]


@pytest.mark.slow
def test_loading_leaves_the_compiler_until_it_is_needed(scratch):
    scratch.run()
    is_set_up = "'numba.np.arraymath' in sys.modules"
    program = f"import sys; print(twice(1), {is_set_up}, twice(0.5), {is_set_up})"
    assert scratch.run(program) == "3 False 2.5 True"


def test_nothing_is_kept_once_the_source_changes_under_a_process(scratch):
    assert scratch.run(f"open('tiny/new.py', 'w').close()\n{REPORT}") == "2 compiled"
    assert scratch.cached() == []


@pytest.mark.slow
def test_the_fingerprint_is_the_same_from_inside_a_wheel(scratch):
    program = "from tiny.machine.cache import source_fingerprint as f; print(f(), twice(0))"
    expected = scratch.run(program)
    wheel = scratch.folder / "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path in scratch.package.rglob("*.py"):
            archive.write(path, path.relative_to(scratch.folder))
    shutil.rmtree(scratch.package)
    paths = os.pathsep.join([str(wheel), *sys.path])
    assert scratch.run(program, PYTHONPATH=paths) == expected


def flip_a_bit_of_the_machine_code(content):
    place = content.find(b"\x7fELF") + 80 if b"\x7fELF" in content else len(content) // 2
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


DAMAGES = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: content[::-1],
    "flipped": flip_a_bit_of_the_machine_code,
}


@pytest.mark.parametrize("damage", slow_except(["flipped"], DAMAGES))
@pytest.mark.slow
def test_damage_costs_one_compilation(scratch, damage):
    scratch.run()
    for path in scratch.cached():
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
    assert scratch.run() == "2 compiled"
    assert scratch.run() == "2 loaded"


@pytest.mark.slow
def test_files_that_cannot_be_read_or_replaced_cost_a_compilation(scratch):
    """Folders stand where the files should be, which stops even the superuser."""
    scratch.run()
    for path in scratch.cached():
        path.unlink()
        path.mkdir()
    assert scratch.run() == "2 compiled"
    assert scratch.cached() == []


@pytest.mark.skipif(os.name != "posix", reason="it needs a limit on the size of files")
@pytest.mark.slow
def test_a_full_disk_costs_a_compilation_and_leaves_no_file(scratch):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert scratch.run(f"{limit}\n{REPORT}") == "2 compiled"
    assert scratch.cached() == []


def test_functions_run_as_python_when_the_compiler_is_off(scratch):
    assert scratch.run("print(twice(0))", NUMBA_DISABLE_JIT="1") == "2"


# Sends the signal from within the first callback that LLVM makes for a module's machine code.
SIGNAL_IN_CALLBACK = """
import signal, sys
def send(frame, event, _):
    if frame.f_code.co_name == "_raw_object_cache_getbuffer":
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, {handler})
sys.setprofile(send)
try:
    twice(0)
except BaseException as error:
    print(type(error).__name__, len(twice.signatures))
print(twice(0), signal.getsignal(signal.SIGINT) is {handler})
"""


def test_ctrl_c_in_llvm_stops_a_compilation_early_and_a_load_at_its_end(scratch):
    program = SIGNAL_IN_CALLBACK.format(handler="signal.default_int_handler")
    assert scratch.run(program) == "KeyboardInterrupt 0\n2 True"
    assert scratch.run(program) == "KeyboardInterrupt 1\n2 True"


@pytest.mark.slow
def test_a_programs_own_handler_gets_the_signal_after_the_compilation(scratch):
    program = "def own(*_): raise TimeoutError\n" + SIGNAL_IN_CALLBACK.format(handler="own")
    assert scratch.run(program) == "TimeoutError 1\n2 True"


@pytest.mark.slow
def test_an_ignored_signal_stays_ignored(scratch):
    assert scratch.run(SIGNAL_IN_CALLBACK.format(handler="signal.SIG_IGN")) == "2 True"


def test_a_helper_stops_compiling_when_its_team_is_interrupted(scratch):
    program = """
import threading, time
from tiny.machine import threads
threads.CORES = 2
both_at_work = threading.Barrier(2)
def job(_):
    both_at_work.wait()
    if threading.get_ident() == threading.main_thread().ident:
        raise KeyboardInterrupt
    while not threads.is_cancelled():
        time.sleep(0.01)
    twice(0)
try:
    with threads.thread_budget(2):
        threads.spread(job, [0, 1])
except KeyboardInterrupt:
    print(len(twice.signatures), twice(0))
"""
    assert scratch.run(program) == "0 2"


def holds_only_numbers(annotation):
    if typing.get_origin(annotation) is tuple:
        return all(holds_only_numbers(part) for part in typing.get_args(annotation))
    return annotation in (None, bool, int, float)


def test_compiled_functions_return_only_numbers():
    """Numba crashes if Ctrl-C comes while it builds a named tuple for Python."""
    returned = {}
    for module in pkgutil.walk_packages(widemargin.solvers.__path__, "widemargin.solvers."):
        importlib.import_module(module.name)
    for name, module in list(sys.modules.items()):
        if name.startswith("widemargin."):
            for function in filter(is_jitted, vars(module).values()):
                returned[function] = function.py_func.__annotations__["return"]
    assert len(returned) > 30
    assert [f for f, annotation in returned.items() if not holds_only_numbers(annotation)] == []
