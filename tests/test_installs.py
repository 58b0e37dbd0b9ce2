"""The package as a user gets it: installed, outside the checkout."""

import os
import shutil
import site
import subprocess
import sys
import venv

import pytest

from tests.support import ROOT


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(source):
    run(sys.executable, "-m", "build", "--outdir", "dist", cwd=source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "test"]):
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("package_from", [wheel, git_url])
def test_an_installed_package_runs_the_demo(package_from, tmp_path):
    source, home = tmp_path / "source", tmp_path / "environment"
    shutil.copytree(ROOT / "src", source / "src", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    venv.create(home, with_pip=True)
    python = home / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", package_from(source), cwd=tmp_path)
    shutil.rmtree(source)
    # Borrow the dependencies. This does not bring in the checkout's editable install.
    borrowed = next(home.glob("lib/*/site-packages")) / "dependencies.pth"
    borrowed.write_text(os.linesep.join(site.getsitepackages()))

    where = run(python, "-c", "import lpc_stream; print(lpc_stream.__file__)", cwd=tmp_path)
    assert where.startswith(str(home))
    assert "lpc-stream, default" in run(home / "bin" / "lpc-stream", "demo", cwd=tmp_path)


def test_importing_loads_no_frames_and_compiles_nothing(tmp_path):
    script = (
        "import sys, lpc_stream; from lpc_stream.compiled import jit;"
        "lpc_stream.PairwiseClassifier();"
        "print(jit._owners, {'pandas', 'polars', 'scipy.sparse'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", script, cwd=tmp_path).strip() == "[] set()"
