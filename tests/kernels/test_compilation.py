import shutil
import subprocess
import sys

from tests import ROOT


def test_a_kernel_is_compiled_again_when_code_or_a_constant_that_it_imports_changes(tmp_path):
    package = tmp_path / "streamunits"
    shutil.copytree(ROOT / "streamunits" / "kernels", package / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(
        "from streamunits.constants import STEP\nfrom streamunits.inner import inner\n"
        "from streamunits.kernels import kernel\n@kernel\ndef outer(): return inner() + STEP\n"
        "print(outer(), len(outer.stats.cache_hits))"
    )

    def result_and_cache_hits(inner, step):
        (package / "inner.py").write_text(
            f"from streamunits.kernels import inlined\n@inlined\ndef inner(): return {inner}"
        )
        (package / "constants.py").write_text(f"STEP = {step}")
        command = [sys.executable, "-B", "-c", "import streamunits.outer"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    edits = [(10, 1), (10, 1), (20, 1), (20, 2)]
    assert [result_and_cache_hits(*edit) for edit in edits] == ["11 0", "11 1", "21 0", "22 0"]
