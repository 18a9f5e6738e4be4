"""Small programs with sizes, loops and functions like those of real models."""


def _matmul(name, rows, a, n, k, weights):
    """`a` times the transpose of `weights`, rounded to f16."""
    kind = f"tensor<?x{n}x"
    return f"""
  %{name}_empty = tensor.empty(%{rows}) : {kind}f32>
  %{name}_zeros = linalg.fill ins(%zero : f32) outs(%{name}_empty : {kind}f32>) -> {kind}f32>
  %{name}_wide = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%{a}, %{weights} : tensor<?x{k}xf16>, tensor<{n}x{k}xf16>)
      outs(%{name}_zeros : {kind}f32>) -> {kind}f32>
  %{name} = arith.truncf %{name}_wide : {kind}f32> to {kind}f16>"""


_START = """
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %rows = tensor.dim %x, %c0 : !x"""
_TYPES = "!x = tensor<?x2048xf16>\n!w = tensor<2048x2048xf16>\n"

# One kernel runs twice on all rows and once on a third of them; another kernel follows.
LAYERS = f"""{_TYPES}
func.func @prefill(%x: !x, %w: !w, %head: tensor<64x2048xf16>) -> (!x, tensor<?x64xf16>) {{{_START}
  %third = arith.divui %rows, %c3 : index
  {_matmul("a", "rows", "x", 2048, 2048, "w")}
  {_matmul("b", "rows", "a", 2048, 2048, "w")}
  %c2048 = arith.constant 2048 : index
  %part = flow.tensor.slice %x[%c0, %c0 for %third, %c2048] : !x{{%rows}} -> !x{{%third}}
  {_matmul("c", "third", "part", 2048, 2048, "w")}
  {_matmul("d", "third", "c", 64, 2048, "head")}
  return %b, %d : !x, tensor<?x64xf16>
}}
func.func @decode(%x: tensor<4x512xf32>) -> tensor<4x512xf32> {{
  %y = math.exp %x : tensor<4x512xf32>
  return %y : tensor<4x512xf32>
}}
"""


def _loop(name, argument, count):
    return f"""
func.func @{name}(%x: !x, %w: !w{argument}) -> !x {{{_START}
  {count}
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> !x {{
    {_matmul("b", "rows", "a", 2048, 2048, "w")}
    scf.yield %b : !x
  }}
  return %y : !x
}}"""


_READ = "%v = tensor.extract %t[] : tensor<i32>\n  %n = arith.index_cast %v : i32 to index"
LOOPS = "".join(
    [
        _TYPES,
        _loop("seven", "", "%n = arith.constant 7 : index"),
        _loop("scalar", ", %n: index", ""),
        _loop("tensor", ", %t: tensor<i32>", _READ),
        _loop(
            "computed",
            ", %u: tensor<64xi32>",
            f"""%i0 = arith.constant dense<0> : tensor<i32>
  %t = linalg.reduce {{ arith.addi }} ins(%u : tensor<64xi32>) outs(%i0 : tensor<i32>)
      dimensions = [0]
  {_READ}""",
        ),
    ]
)
