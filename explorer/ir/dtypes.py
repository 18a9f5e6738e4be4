"""Element types, named as MLIR names them."""

FNUZ_F8 = ("f8E4M3FNUZ", "f8E5M2FNUZ")
OCP_F8 = ("f8E4M3FN", "f8E5M2")
F8 = FNUZ_F8 + OCP_F8
FLOATS = ("f16", "bf16", "f32", "f64")

F4 = "f4E2M1FN"
MX_SCALE = "f8E8M0FNU"

BITS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64, "i1": 8, "i8": 8, "i32": 32, F4: 4}
BITS |= dict.fromkeys((*F8, MX_SCALE), 8) | {"i4": 4, "i16": 16, "i64": 64, "i2": 2}
# IREE vectorises neither these nor any op that has one among its operands.
NOT_SCALARS = {"index": 64, "complex<f16>": 32, "complex<f32>": 64, "complex<f64>": 128}
BITS |= NOT_SCALARS

_ACCUMULATORS = {"i8": "i32", "i32": "i32", "f64": "f64"}  # f32 for all others

_SPELLINGS = {name.lower(): name for name in BITS} | {
    "fp16": "f16",
    "half": "f16",
    "float16": "f16",
    "bfloat16": "bf16",
    "fp32": "f32",
    "float": "f32",
    "float32": "f32",
    "fp64": "f64",
    "double": "f64",
    "float64": "f64",
    "int8": "i8",
    "int32": "i32",
    "int": "i32",
    "bfp16": "bf16",
    "single": "f32",
    "mxfp4": F4,
    "fp4": F4,
    "f4": F4,
}
_SPELLINGS |= {f"{lead}{x[2:].lower()}": x for x in F8 for lead in ("float8_", "fp8_", "fp8", "")}


def canonical(name: str) -> str:
    """MLIR's spelling of a type, from PyTorch's, BLAS's or the usual ones. Else in lower case."""
    bare = name.lower().removeprefix("torch.").removeprefix("c10::").removesuffix("_r")
    return _SPELLINGS.get(bare, name.lower())


def is_integer(dtype: str) -> bool:
    return dtype.startswith("i")


def accumulator(dtype: str) -> str:
    """The type in which products and sums of `dtype` are accumulated."""
    return _ACCUMULATORS.get(dtype, "f32")
