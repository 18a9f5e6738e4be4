"""What a nest's `cost` counts: roughly, the vector instructions for each of its points.

A scalar op counts 1 unless it is listed here. Casts and index arithmetic count nothing, nor does an
op whose operands are the same all along some loop. Every nest costs at least 1. Problem lines and
imported MLIR follow the same rules, so that a kernel has one estimate however it came.
"""

SLOW = 8  # a division, a root or an exponential
ERF = 20
LOOKUP = 8  # a load from a computed address
GELU = ERF + 4

# These kinds have one cost, whatever their bodies hold.
BY_KIND = frozendict(attention=12, scaled=4, contraction=1, convolution=1, horizontal=1)
