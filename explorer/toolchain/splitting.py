"""Making stock IREE split a line's reduction into given pieces, which no tuning spec can do.

IREE takes the sizes from an attribute on the op, and a preprocessing script can put it there.
"""

from collections.abc import Sequence

from iree_explorer.inputs.flags import Flags
from iree_explorer.toolchain.carried import CarriedFile
from iree_explorer.toolchain.matchers import OP

_OWN_SIZES_OFF = "--iree-dispatch-creation-enable-split-reduction=false"
_SCRIPT = "--iree-preprocessing-transform-spec-filename"


def splitting(pieces: Sequence[int]) -> Flags:
    """`pieces` has a size for each loop of the op: 0 for a parallel one. Empty is for no split."""
    if not pieces:
        return (_OWN_SIZES_OFF,)
    kinds = ", ".join(f"#linalg.iterator_type<{'reduction' if x else 'parallel'}>" for x in pieces)
    sizes = ", ".join(f"{size} : index" for size in pieces if size)
    script = f"""\
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%module: {OP} {{transform.consumed}}) {{
    // Dropping unit loops would lose the attribute, so that is done first.
    %functions = transform.structured.match ops{{["util.func"]}} in %module : ({OP}) -> {OP}
    %generic = transform.apply_registered_pass "iree-global-opt-generalize-linalg-named-ops"
        with options = {{"enable-generalize-matmul" = true}} to %functions : ({OP}) -> {OP}
    %folded = transform.apply_registered_pass "iree-dispatch-creation-fold-unit-extent-dims"
        to %module : ({OP}) -> {OP}
    %op = transform.structured.match attributes {{iterator_types = [{kinds}]}}
        in %folded : ({OP}) -> {OP}
    %sizes = transform.param.constant [{sizes}] -> !transform.any_param
    transform.annotate %op "iree_linalg_ext.split_reduction" = %sizes : {OP}, !transform.any_param
    transform.yield
  }}
}}
"""
    return _OWN_SIZES_OFF, CarriedFile(_SCRIPT, script)
