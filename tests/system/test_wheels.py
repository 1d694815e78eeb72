"""An install needs no compiler. This resolves for other platforms, and runs nothing on them."""

import subprocess
import sys

import pytest

from tests.system.hosts import ROOT

pytestmark = pytest.mark.system

BOTH = {"mtkahypar", "pymetis"}
PARTITIONERS = {
    "x86_64-manylinux_2_28": BOTH,
    "aarch64-manylinux_2_28": {"mtkahypar"},
    "x86_64-pc-windows-msvc": {"mtkahypar"},
    "x86_64-apple-darwin": BOTH,
    "aarch64-apple-darwin": BOTH,
}
WHEELS_ONLY = "--only-binary", ":all:", "--no-binary", "liac-arff"  # which is pure Python


def resolve(source, platform, python, *options):
    command = [sys.executable, "-m", "uv", "pip", "compile", source, "--no-header", "--no-annotate", *options]
    target = ["--python-platform", platform, "--python-version", python]
    done = subprocess.run([*command, *target], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return dict(line.split("==") for line in done.stdout.splitlines())


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("platform", PARTITIONERS)
def test_a_plain_install_takes_only_wheels(platform, python):
    """pip takes the newest release even if that must be compiled, so an older one's wheel does not count."""
    newest = resolve(ROOT / "pyproject.toml", platform, python)
    assert newest == resolve(ROOT / "pyproject.toml", platform, python, *WHEELS_ONLY)
    assert BOTH & newest.keys() == PARTITIONERS[platform]


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("platform", PARTITIONERS)
def test_the_extra_for_lakes_takes_only_wheels(platform, python):
    extra = ROOT / "pyproject.toml", platform, python, "--extra", "lakes"
    assert resolve(*extra) == resolve(*extra, *WHEELS_ONLY)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_image_takes_only_wheels_and_lacks_no_pin(machine):
    image = ROOT / "deploy/docker/requirements.txt", f"{machine}-manylinux_2_36", "3.11", *WHEELS_ONLY
    assert resolve(*image) == resolve(*image, "--no-deps")
