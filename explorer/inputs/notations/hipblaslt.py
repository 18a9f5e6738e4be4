"""hipblaslt-bench's command lines.

Its matrices are column-major. The same bytes, read by rows, are the product of the transposes in
reverse order: M and N change places, and so do A and B.
"""

from collections.abc import Sequence

from iree_explorer.inputs.notations.arguments import Arguments
from iree_explorer.ir import dtypes
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.matmul import Matmul, ScaledMatmul
from iree_explorer.ir.op import Op

_OPTIONS = {"m": "sizem", "n": "sizen", "k": "sizek", "r": "precision", "batch": "batch_count"}
_F8 = {
    "f8_r": "f8E4M3FN",
    "bf8_r": "f8E5M2",
    "f8_fnuz_r": "f8E4M3FNUZ",
    "bf8_fnuz_r": "f8E5M2FNUZ",
}
_TRANSPOSES = {"N": "n", "T": "t", "C": "t"}
_BLOCK_SCALES = "3"


def read_bench(words: Sequence[str], notes: set[str]) -> Op:
    given = Arguments(words, _OPTIONS)
    if given.get("grouped_gemm", "0") not in ("0", "false") or "yaml" in given:
        raise InputError("--grouped_gemm and --yaml are not read. Give each GEMM a line.")
    n, m, k = (given.size(f"size{x}", 128) for x in "mnk")
    a, b, out = (_type(given, x) for x in "abd")
    if a != b:
        raise InputError(f"A is {a} and B is {b}: a problem line has one type for both.")
    layout, batch = _transpose(given, "B") + _transpose(given, "A"), given.size("batch_count", 1)
    rows = {"lda": k if layout[1] == "t" else n, "ldb": m if layout[0] == "t" else k, "ldd": n}
    if any(given.size(name, 0) > size for name, size in rows.items()):
        notes.add("Leading dimensions are taken as tight: IREE's tensors have no padded rows.")
    if given.get("scaleA") == _BLOCK_SCALES:
        if layout != "nt" or batch > 1:
            raise InputError("A block-scaled GEMM is read with --transA T --transB N, unbatched.")
        if out != "f32" or _epilogue(given, notes) != "none":
            notes.add("A block-scaled GEMM is taken to give f32, with no epilogue.")
        return ScaledMatmul(m=m, n=n, k=k, dtype=a)
    epilogue = _epilogue(given, notes)
    return Matmul(m=m, n=n, k=k, batch=batch, dtype=a, out=out, layout=layout, epilogue=epilogue)


def _type(given: Arguments, matrix: str) -> str:
    name = given.get(f"{matrix}_type") or given.get("precision", "f16_r")
    return _F8.get(name) or dtypes.canonical(name)


def _transpose(given: Arguments, matrix: str) -> str:
    letter = given.get(f"trans{matrix}", "N").upper()
    if letter not in _TRANSPOSES:
        raise unknown(f"--trans{matrix}", letter, _TRANSPOSES)
    return _TRANSPOSES[letter]


def _epilogue(given: Arguments, notes: set[str]) -> str:
    bias, adds = "bias_vector" in given, given.is_nonzero("beta")
    activation = given.get("activation_type", "none").lower()
    if bias and activation == "gelu" and not adds:
        return "bias_gelu"
    if activation != "none" or (bias and adds):
        notes.add("An epilogue that no problem line has is cut down to its bias or residual.")
    return "residual" if adds else "bias" if bias else "none"
