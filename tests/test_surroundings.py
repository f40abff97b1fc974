"""Side effects of our libraries on the user's files, each tested in a subprocess."""

import os
import subprocess
import sys


def run_script(script, home):
    home.mkdir()
    directory_variables = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(home))
    inherited_variables = {
        name: value for name, value in os.environ.items() if not name.startswith("ORT_")
    }
    command = [sys.executable, script]
    environment = inherited_variables | directory_variables
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True)


def test_detect_mask_writes_no_telemetry(tmp_path):
    """With telemetry on, onnxruntime stores a device ID and its reports in the user's home."""
    (tmp_path / "job.py").write_text(
        "import numpy, inpaint_studio\n"
        "print(inpaint_studio.detect_mask(numpy.zeros((32, 32, 3), 'uint8')).size)"
    )
    assert run_script(tmp_path / "job.py", tmp_path / "home").stdout == "1024\n"
    assert not list((tmp_path / "home").iterdir())


def test_kernel_runs_when_cache_is_not_writable(tmp_path):
    (tmp_path / "job.py").write_text(
        "import resource\n"
        "from inpaint_studio.core.parallel import kernel\n"
        "@kernel\n"
        "def double_value(number): return 2 * number\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
        "print(double_value(21))"
    )
    assert run_script(tmp_path / "job.py", tmp_path / "home").stdout == "42\n"


def test_kernel_cache_is_invalidated_by_imported_kernels_and_constants(tmp_path):
    header = "from inpaint_studio.core.parallel import kernel\n"
    (tmp_path / "job.py").write_text(
        f"{header}from callee import get_value\n"
        "@kernel\n"
        "def call_callee(): return get_value()\n"
        "print(call_callee(), sum(call_callee.stats.cache_hits.values()))"
    )
    cases = [("1", "VALUE", "1 0"), ("22", "VALUE", "22 0"), ("22", "-VALUE", "-22 0")]
    for index, (value, expression, expected) in enumerate([*cases, ("22", "-VALUE", "-22 1")]):
        (tmp_path / "constants.py").write_text(f"VALUE = {value}")
        (tmp_path / "callee.py").write_text(
            f"{header}from constants import VALUE\n@kernel\ndef get_value(): return {expression}"
        )
        assert run_script(tmp_path / "job.py", tmp_path / f"home{index}").stdout.strip() == expected
