"""The package as a user gets it: installed, outside the checkout."""

import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile

import pytest

from tests.support import ROOT

FIRST_CALLS = """
from lpc_stream import PairwiseClassifier, PairwiseLabelRanker, PairwiseMultiLabelClassifier
for kind in (PairwiseClassifier, PairwiseMultiLabelClassifier, PairwiseLabelRanker):
    for xs in ([{"a": n, "b": "c"} for n in range(9)], [{"t": f"a b {n}"} for n in range(9)]):
        ys = [n % 2 if kind is PairwiseClassifier else [n % 2, 2] for n in range(9)]
        model = kind()
        model.learn_many(xs, ys)
        model.learn_one(xs[0], ys[0])
        model.predict_one(xs[0])
        model.predict_proba_one(xs[0]) if hasattr(model, "predict_proba_one") else None
"""


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_project(source):
    for name in ("src", "building"):
        shutil.copytree(ROOT / name, source / name, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)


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
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("package_from", [wheel, git_url])
def test_an_installed_package_runs_the_demo(package_from, tmp_path):
    source, home = tmp_path / "source", tmp_path / "environment"
    copy_project(source)
    venv.create(home, with_pip=True)
    python = home / "bin" / "python"
    run(python, "-m", "pip", "install", "--no-deps", package_from(source), cwd=tmp_path)
    shutil.rmtree(source)
    # Borrow the dependencies. This does not bring in the checkout's editable install.
    borrowed = next(home.glob("lib/*/site-packages")) / "dependencies.pth"
    borrowed.write_text(os.linesep.join(site.getsitepackages()))

    where = run(python, "-c", "import lpc_stream; print(lpc_stream.__file__)", cwd=tmp_path)
    assert where.startswith(str(home))
    run(python, "-c", FIRST_CALLS, cwd=tmp_path)
    assert not list(home.rglob("__pycache__/*.nbc")), "the wheel lacks some usual kernels"
    assert "lpc-stream, default" in run(home / "bin" / "lpc-stream", "demo", cwd=tmp_path)


@pytest.mark.parametrize(
    ("script", "is_tested", "tag", "entries"),
    [
        ("helper(probe)(3)", True, "-cp3", 1),
        ("raise SystemExit(1)", True, "-py3-none-any", 0),
        ("open('compiled', 'w')", False, "-py3-none-any", 0),
    ],
)
def test_a_wheel_is_tagged_by_whether_its_kernels_compiled(
    tmp_path, script, is_tested, tag, entries
):
    copy_project(tmp_path)
    private = tmp_path / "src/lpc_stream/compiled/numba_private.py"
    private.write_text(private.read_text().replace("IS_TESTED = ", f"IS_TESTED = {is_tested} and "))
    # One small kernel stands for them all.
    (tmp_path / "src/lpc_stream/cli/commands/precompile.py").write_text(
        "from lpc_stream.compiled.jit import helper\n"
        "def probe(n: int): return n\n"
        f"def compile_for_wheel(): {script}\n"
    )
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=tmp_path)
    [built] = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(built) as archive:
        found = [name for name in archive.namelist() if "/compiled/built/" in name]
    assert (tag in built.name, len(found)) == (True, entries)
    assert not (tmp_path / "src/compiled").exists()


@pytest.mark.parametrize("builds", ["0", "1"])
def test_a_build_without_kernels_needs_no_numba(builds, monkeypatch):
    monkeypatch.setenv("LPC_STREAM_BUILD_KERNELS", builds)
    script = "import backend; print(backend.get_requires_for_build_wheel())"
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "building"))
    assert ("numba" in run(sys.executable, "-c", script, cwd=ROOT)) == (builds == "1")


def test_importing_loads_no_frames_and_compiles_nothing(tmp_path):
    script = (
        "import sys, lpc_stream; from lpc_stream.compiled import jit;"
        "lpc_stream.PairwiseClassifier();"
        "print(jit._owners, {'pandas', 'polars', 'scipy.sparse'} & set(sys.modules))"
    )
    assert run(sys.executable, "-c", script, cwd=tmp_path).strip() == "[] set()"
