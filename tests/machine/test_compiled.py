"""The cache of compiled code, and Ctrl-C in the compiler, on a tiny copy of `machine`."""

import compileall
import importlib
import math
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

import widemargin.solvers
from widemargin import machine
from widemargin.machine.compiled import Kernel
from widemargin.machine.native import ahead, processors, signatures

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
DISPATCH = "from tiny.machine.native import dispatch\n"
REPORT = DISPATCH + "print(twice(0), 'compiled' if dispatch.COMPILED else 'loaded')"
# It calls BLAS, reads an array, returns a tuple and looks for Ctrl-C, as the real ones do.
LIKE_THE_REAL_ONES = """
from .machine.blas import solve_forward
from .machine.compiled import compiled
from .machine.interrupts import checkpoint
@compiled
def solved(R, x):
    checkpoint()
    solve_forward(R, len(x), x)
    return x[0], len(x)
"""


class Scratch:
    def __init__(self, folder):
        self.folder = folder
        self.package = folder / "tiny"
        source = Path(machine.__file__).parent
        shutil.copytree(source, self.package / "machine", ignore=shutil.ignore_patterns("__py*"))
        self.write("__init__.py", "")
        self.write("callee.py", CALLEE.format(1))
        self.write("caller.py", CALLER)
        self.write("signatures.txt", '["caller.twice", "int64"]\n')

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

    def build(self):
        """As a wheel's build does."""
        command = [sys.executable, "-B", "-m", "tiny.machine.native.ahead", "tiny/_kernels"]
        subprocess.run(command, cwd=self.folder, check=True, timeout=300)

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
    scratch.write("callee.py", "\n\n" + CALLEE.format(5))
    assert scratch.run() == "10 compiled"
    assert len(scratch.cached()) == len(stale) == 1
    assert set(scratch.cached()).isdisjoint(stale)


@pytest.mark.slow
def test_each_signature_is_kept(scratch):
    program = DISPATCH + "print(twice(1), twice(0.5), len(dispatch.COMPILED))"
    assert [scratch.run(program) for _ in range(2)] == ["3 2.5 2", "3 2.5 0"]


def test_numbas_private_parts_still_compile_keep_and_load_a_kernel(scratch):
    """A rename in Numba must fail here, and not cost every process a silent compilation."""
    scratch.write("real.py", LIKE_THE_REAL_ONES)
    program = DISPATCH + (
        "import numpy as np; from tiny.real import solved\n"
        "R = 2 * np.eye(300); solved(R, np.ones(300)); R.flags.writeable = False\n"
        "print(solved(R, np.ones(300)), len(dispatch.COMPILED))"
    )
    assert [scratch.run(program) for _ in range(2)] == ["(0.5, 300) 1", "(0.5, 300) 0"]


@pytest.mark.slow
def test_a_programs_own_numba_works_before_and_after(scratch):
    scratch.write("callee.py", CALLEE.format("max(1, min(x, 0))"))
    program = (
        "import numba, numpy as np\n"
        "own = lambda: numba.njit(lambda x: max(1, min(x, 0)) + np.ones(2).sum())(5)\n"
        "print(own(), twice(0), own())"
    )
    assert scratch.run(program) == "3.0 2 3.0"


def test_importing_a_kernel_does_not_import_numba(scratch):
    assert scratch.run("import sys; print('numba' in sys.modules)") == "False"


@pytest.mark.slow
def test_shipped_code_is_used_only_where_it_fits(scratch):
    scratch.build()
    assert scratch.run() == "2 loaded"
    assert scratch.cached() == []
    another_numba = "import numba; numba.__version__ += '.1'\n"
    assert scratch.run(another_numba + REPORT) == "2 compiled"
    scratch.write("callee.py", CALLEE.format(5))
    assert scratch.run() == "10 compiled"


@pytest.mark.skipif(processors.classes() != processors.X86_CLASSES, reason="it narrows an x86")
@pytest.mark.slow
def test_no_code_is_loaded_that_the_processor_cannot_run(scratch):
    scratch.build()

    def report_with(features):
        narrowed = ",".join(f"+{name}" for name in features if processors.host_has(name))
        return scratch.run(NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=narrowed)

    assert report_with(processors.X86_V2) == "2 compiled"
    for path in scratch.package.glob("_kernels/*/x86-64-v3/*"):
        path.unlink()
    assert report_with(processors.X86_V3) == "2 compiled"


@pytest.mark.slow
def test_compiling_is_announced_once_and_only_on_a_terminal(scratch):
    program = (
        "import io, sys; sys.stderr = terminal = io.StringIO(); terminal.isatty = lambda: True\n"
        "twice(0), twice(0.5); print(terminal.getvalue().count('widemargin compile'))"
    )
    assert [scratch.run(program) for _ in range(2)] == ["1", "0"]


@pytest.mark.parametrize("change", ["sys.stderr = Log()", "sys.stderr.close()"])
@pytest.mark.slow
def test_compiling_needs_no_real_standard_error(scratch, change):
    log = "class Log: write = flush = lambda *_: None\n"
    assert scratch.run(f"{DISPATCH}import sys\n{log}{change}\n{REPORT}") == "2 compiled"


@pytest.mark.parametrize(
    ("cores", "gigabytes", "processes"), [(64, 2, 2), (64, 0.5, 1), (3, 64, 3), (64, math.inf, 8)]
)
def test_compiling_ahead_keeps_within_a_container(cores, gigabytes, processes, monkeypatch):
    monkeypatch.setattr(ahead.joblib, "cpu_count", lambda: cores)
    monkeypatch.setattr(ahead.memory, "total", lambda: gigabytes * 2**30)
    assert ahead.process_count() == processes


# Each job marks that it has begun, sends Ctrl-C to the whole group as a terminal does, and waits.
INTERRUPTING = """
import os, signal, time
from pathlib import Path
def write(_processor, symbol, _code):
    Path(symbol + ".begun").touch()
    os.killpg(0, signal.SIGINT)
    time.sleep(1)
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs a group of processes")
@pytest.mark.slow
def test_ctrl_c_stops_compiling_ahead_before_another_job_begins(scratch):
    scratch.write("interrupting.py", INTERRUPTING)
    program = """
import os, signal
from tiny.interrupting import write
from tiny.machine.native import ahead
os.setsid()
signal.signal(signal.SIGINT, signal.default_int_handler)
ahead.MOST_PROCESSES = 1
ahead._folder_of = lambda signature: signature
jobs = ['["caller.twice", "int64"]', '["caller.twice", "float64"]']
try:
    list(ahead._on_all_cores(jobs, [ahead.host()], write))
except KeyboardInterrupt:
    print("stopped")
"""
    assert scratch.run(program) == "stopped"
    assert len(list(scratch.folder.glob("*.begun"))) == 1


@pytest.mark.slow
def test_compiling_ahead_leaves_nothing_for_a_later_process(scratch):
    program = (
        "from tiny.machine.native import ahead\n"
        "print(sum(ahead.into_cache(ahead.missing())), ahead.missing())"
    )
    assert scratch.run(program) == "1 []"
    assert scratch.run() == "2 loaded"


def has_all_its_fields(kind):
    """Whether each named tuple within one of Numba's types has an item for each of its fields."""
    if not hasattr(kind, "types"):
        return True
    count = len(kind.fields) if hasattr(kind, "fields") else len(kind.types)
    return len(kind.types) == count and all(map(has_all_its_fields, kind.types))


def test_each_known_signature_is_of_a_kernel_and_reads_back():
    known = signatures.known()
    assert known == sorted(set(known))
    for signature in known:
        function = signatures.kernel_of(signature).definition.function
        kinds = signatures.types_of(signature)
        assert len(kinds) == function.__code__.co_argcount, signature
        assert all(map(has_all_its_fields, kinds)), signature
        assert signatures.signature_of(function, kinds) == signature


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
def test_a_program_without_the_source_never_runs_an_earlier_versions_code(scratch):
    for step in 1, 5:
        scratch.write("callee.py", CALLEE.format(step))
        compileall.compile_dir(scratch.package, force=True, legacy=True, quiet=1)
        for path in scratch.package.rglob("*.py"):
            path.unlink()
        assert scratch.run() == f"{2 * step} compiled"


@pytest.mark.slow
def test_the_fingerprint_is_the_same_from_inside_a_wheel(scratch):
    program = "from tiny.machine.native.edition import edition as f; print(f(), twice(0))"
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


@pytest.mark.slow
def test_a_fit_works_where_a_program_has_turned_numba_off(scratch):
    program = "from widemargin import LinearSVM; print(LinearSVM().fit([[-1], [1]], [0, 1]).coef_)"
    assert scratch.run(program, NUMBA_DISABLE_JIT="1") == "[[1.]]"


# Sends the signal as LLVM first reads a module: in a compilation's early steps, or else in a load.
SIGNAL_IN_LLVM = """
import signal, sys
from tiny.machine.native import dispatch
twice.dispatcher
def send(frame, event, _):
    if frame.f_code.co_name == "parse_assembly":
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, {handler})
sys.setprofile(send)
try:
    twice(0)
except BaseException as error:
    print(type(error).__name__, len(dispatch.LOADED))
print(twice(0), signal.getsignal(signal.SIGINT) is {handler})
"""


def test_ctrl_c_in_llvm_stops_a_compilation_early_and_a_load_at_its_end(scratch):
    program = SIGNAL_IN_LLVM.format(handler="signal.default_int_handler")
    assert scratch.run(program) == "KeyboardInterrupt 0\n2 True"
    assert scratch.run(program) == "KeyboardInterrupt 1\n2 True"


@pytest.mark.slow
def test_a_programs_own_handler_gets_the_signal_after_the_compilation(scratch):
    program = "def own(*_): raise TimeoutError\n" + SIGNAL_IN_LLVM.format(handler="own")
    assert scratch.run(program) == "TimeoutError 1\n2 True"


@pytest.mark.slow
def test_an_ignored_signal_stays_ignored(scratch):
    assert scratch.run(SIGNAL_IN_LLVM.format(handler="signal.SIG_IGN")) == "2 True"


def test_a_helper_stops_compiling_when_its_team_is_interrupted(scratch):
    program = """
import threading, time
from tiny.machine import threads
from tiny.machine.native import dispatch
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
    print(len(dispatch.LOADED), twice(0))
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
            for function in vars(module).values():
                if isinstance(function, Kernel):
                    returned[function] = function.__annotations__["return"]
    assert len(returned) > 30
    assert [f for f, annotation in returned.items() if not holds_only_numbers(annotation)] == []
