"""End-to-end tests of the packages in dist/, outside the checkout. `./run packages` builds them."""

import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "inpaint_studio" / "resources" / "sample.jpg"
BUNDLE = ROOT / "dist" / "inpaint-studio"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's namespaces or Xvfb")


@pytest.fixture(autouse=True)
def _isolate_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "INPAINT_STUDIO_STATE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    shutil.copy(SAMPLE, "photo.jpg")


def run_command(*command):
    subprocess.run(command, check=True, timeout=900)


def compute_white_fraction(path):
    return (np.asarray(Image.open(path))[315:350, 270:400].min(axis=2) > 245).mean()


def assert_caption_removed(path):
    assert compute_white_fraction(path) < 0.005 < 0.15 < compute_white_fraction(SAMPLE)


@linux_only
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install_repairs_a_photo_when_read_only_and_offline(tmp_path, monkeypatch, source):
    """`python -m build` makes the wheel from the sdist, so this also tests the sdist."""
    wheel = max((ROOT / "dist").glob("*.whl"), key=os.path.getmtime)
    requirement = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    env = tmp_path / "env"
    venv.create(env, with_pip=True)
    run_command(env / "bin/pip", "install", "-q", "-c", ROOT / "requirements.lock", requirement)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    # A read-only mount also applies to root, unlike file permissions.
    mount_script = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'
    unshare_command = ["unshare", "--map-root-user", "--mount", "--net"]
    sandbox_command = [*unshare_command, "sh", "-c", mount_script, env]
    run_command(*sandbox_command, env / "bin/inpaint-studio", "remove", "photo.jpg")
    run_command(
        *sandbox_command, env / "bin/python", "-I", ROOT / "packaging/window_job.py", "shown.png"
    )
    assert_caption_removed("photo-restored.jpg")
    assert_caption_removed("shown.png")
    assert list((tmp_path / "home").rglob("*.nbi")), "the kernel cache was not written"
    shutil.rmtree(env)


def test_bundle_repairs_a_photo_and_writes_every_format():
    executable = BUNDLE / "inpaint-studio"
    for suffix in ("jpg", "png", "tif", "webp", "avif", "jp2", "bmp"):
        run_command(
            executable, "remove", "photo.jpg", "--effort", "quick", "-o", f"result.{suffix}"
        )
        assert_caption_removed(f"result.{suffix}")
    shutil.copy(ROOT / "tests/files/sideways.heic", ".")
    run_command(executable, "wavelet", "sideways.heic", "--method", "tv", "-o", "recovered.png")
    assert "numba" in (BUNDLE / "THIRD-PARTY-LICENCES.txt").read_text("utf-8")
    assert not list(BUNDLE.rglob("*readline*"))


@linux_only
def test_bundle_opens_a_photo_in_its_window(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    command = ["xvfb-run", "-a", BUNDLE / "inpaint-studio", "photo.jpg"]
    settings_path = tmp_path / "home/inpaint-studio/inpaint-studio.conf"
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + 120
            while not (settings_path.exists() and "photo.jpg" in settings_path.read_text()):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
        finally:
            os.killpg(process.pid, 15)
