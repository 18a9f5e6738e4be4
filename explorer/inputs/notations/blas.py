"""The GEMMs of hipblaslt-bench, rocblas-bench and PyTorch's TunableOp.

Their matrices are column-major. The same bytes, read by rows, are the product of the transposes in
reverse order: M and N change places, and so do A and B.
"""

import re
from collections.abc import Sequence
from typing import Any

from iree_explorer.inputs.notations.arguments import Arguments, options
from iree_explorer.ir import dtypes
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.matmul import Matmul, ScaledMatmul
from iree_explorer.ir.op import Op

TUNABLE_OP = re.compile(r"(\w*Gemm\w*?)TunableOp_(\w+)_[NT]{2}\s*[,;\t]\s*(\w+)")

_SHARED = """sizem,m sizen,n sizek,k lda ldb ldc ldd any_stride stride_a stride_b stride_c stride_d
alpha beta function,f precision,r a_type b_type c_type d_type compute_type initialization
batch_count HMM verify,v iters,i cold_iters,j solution_index device workspace log_function_name
function_filter yaml data"""
_HIPBLASLT = options(f"""{_SHARED} transA transB lde stride_e compute_input_typeA
compute_input_typeB scale_type aux_type algo_method requested_solution activation_type
activation_arg1 activation_arg2 bias_type bias_source bias_vector scaleA scaleB scaleC scaleD
scaleAlpha_vector amaxScaleA amaxScaleB amaxD use_e gradient grouped_gemm use_user_args c_equal_d
api_method print_kernel_info rotating use_gpu_timer skip_slow_solution_ratio splitk wgm flush
swizzleA swizzleB dump_matrix""")
_ROCBLAS = options(f"""{_SHARED} transA,transposeA transB,transposeB alphai betai algo flags
composite_compute_type atomics_allowed atomics_not_allowed parallel_devices outofplace fortran api
test,t log_datatype math_mode flush_batch_count flush_memory_size name_filter""")
# Switches that change the op in a way that no problem line can say.
_EXTRAS = """scaleA scaleB scaleC scaleD scaleAlpha_vector amaxScaleA amaxScaleB amaxD use_e
gradient swizzleA swizzleB compute_input_typeA compute_input_typeB math_mode"""
# f8_r is FNUZ in older releases and OCP in newer ones: each time, what the GPU at hand has.
_TYPES = {"f8_fnuz_r": "f8E4M3FNUZ", "bf8_fnuz_r": "f8E5M2FNUZ", "h": "f16", "s": "f32", "d": "f64"}
_TRANSPOSES = {"N": "n", "T": "t", "C": "t"}
_BLOCK_SCALES = "3"


def read_bench(tool: str, words: Sequence[str], notes: set[str]) -> Op:
    rocblas = tool == "rocblas-bench"
    given = Arguments(tool, words, _ROCBLAS if rocblas else _HIPBLASLT)
    if given.is_on("grouped_gemm") or "yaml" in given or "data" in given:
        raise InputError("--grouped_gemm, --yaml and --data are not read. Give each GEMM a line.")
    function = given.get("function", "")
    if rocblas and not re.fullmatch(r"gemm(_strided)?(_batched)?(_ex)?", function):
        raise InputError(f"Only rocblas-bench's GEMMs are read, not -f {shorten(function)}.")
    n, m, k = (given.size(f"size{x}", 128) for x in "mnk")
    a, b, out = (_type(given, x, "f32" if rocblas else "f16") for x in "abd")
    layout = _transpose(given, "B") + _transpose(given, "A")
    batch = given.size("batch_count", 1) if "batched" in function or not rocblas else 1
    rows = {"lda": k if layout[1] == "t" else n, "ldb": m if layout[0] == "t" else k, "ldd": n}
    if any(given.size(name, 0) > size for name, size in rows.items()):
        notes.add("Leading dimensions are taken as tight: IREE's tensors have no padded rows.")
    if given.get("scaleA") == _BLOCK_SCALES:
        if layout != "nt":
            raise InputError("A block-scaled GEMM is read with --transA T --transB N.")
        if out != "f32" or _epilogue(given, notes) != "none":
            notes.add("A block-scaled GEMM is taken to give f32, with no epilogue.")
        if a != b:
            raise InputError(f"A is {a} and B is {b}: a scaled_matmul has one type for both.")
        return ScaledMatmul(m=m, n=n, k=k, batch=batch, dtype=a)
    extras = [f"--{name}" for name in _EXTRAS.split() if given.is_on(name)]
    if given.get("compute_type", "s") not in ("s", "f32_r", "f64_r", "d", "i32_r"):
        extras.append(f"--compute_type {given['compute_type'][:20]}")
    if extras:
        notes.add(f"Left out, since no problem line has them: {', '.join(extras)}.")
    sizes: dict[str, Any] = {"m": m, "n": n, "k": k, "batch": batch, "layout": layout}
    return Matmul(**sizes, dtype=b, b_dtype=a, out=out, epilogue=_epilogue(given, notes))


def read_tunable_op(kind: str, types: str, signature: str, notes: set[str]) -> Op:
    """A row of a TunableOp file, such as GemmTunableOp_Half_TN,tn_4096_512_1024."""
    found = re.match(r"([nt]{2})_(\d+)_(\d+)_(\d+)(?:_B_(\d+))?", signature)
    if not found:
        raise InputError(f"Expected sizes such as tn_4096_512_1024, not {shorten(signature)}.")
    listed = [dtypes.canonical(x) for x in re.findall(r"Float8_\w+?(?=_|$)|[^_]+", types)]
    if listed == ["tf32"]:
        notes.add("A tf32 GEMM is taken as f32.")
        listed = ["f32"]
    if kind.startswith("Scaled"):
        notes.add("The scales of a scaled GEMM are left out.")
    n, m, k, batch = (SIZE.read("A size", text or "1") for text in found.groups()[1:])
    bias = "Bias" in kind or re.search("_bias_(?!None)", signature)
    fields: dict[str, Any] = {"layout": found[1][::-1], "epilogue": "bias" if bias else "none"}
    fields |= {"dtype": listed[:2][-1], "b_dtype": listed[0], "out": listed[-1]}
    return Matmul(m=m, n=n, k=k, batch=batch, **fields)


def _type(given: Arguments, matrix: str, default: str) -> str:
    name = given.get(f"{matrix}_type") or given.get("precision", default)
    return _TYPES.get(name) or dtypes.canonical(name.removesuffix("_r"))


def _transpose(given: Arguments, matrix: str) -> str:
    letter = given.get(f"trans{matrix}", "N").upper()
    if letter not in _TRANSPOSES:
        raise unknown(f"--trans{matrix}", letter, _TRANSPOSES)
    return _TRANSPOSES[letter]


def _epilogue(given: Arguments, notes: set[str]) -> str:
    """With --gradient, the bias and the activation are gradients that the GEMM also computes."""
    adds = given.is_nonzero("beta")
    if given.is_on("gradient"):
        return "residual" if adds else "none"
    bias, activation = given.is_on("bias_vector"), given.get("activation_type", "none").lower()
    if bias and activation == "gelu" and not adds:
        return "bias_gelu"
    if activation != "none" or (bias and adds):
        notes.add("An epilogue that no problem line has is cut down to its bias or residual.")
    return "residual" if adds else "bias" if bias else "none"
