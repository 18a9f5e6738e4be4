"""`verify` passes only on evidence."""

from copy import replace

import pytest
from click.testing import CliRunner

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.ir.errors import Failure

IDENTITY = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }\n"


def test_nothing_compared_is_no_match(tmp_path):
    (path := tmp_path / "identity.mlir").write_text(IDENTITY)
    result = CliRunner().invoke(main, ["verify", str(path)])
    assert result.exit_code == 1 and "Nothing was compared" in result.output
    assert not ix.verify_all([path, path]).ok


@pytest.mark.parametrize(
    ("status", "seconds", "agrees"),
    [("ok", 0.5, False), ("timeout", 120, True), ("error", 1, False)],
)
def test_a_predicted_hang_must_happen(status, seconds, agrees):
    check = ix.verify("matmul m=64 n=64 k=64", full=True)
    hanging = replace(check.prediction, failure=Failure("hang", "it would stall.", ""))
    compilation = replace(check.compilation, status=status, seconds=seconds)
    assert replace(check, prediction=hanging, compilation=compilation).ok == agrees
