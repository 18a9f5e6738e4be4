"""What LLVM needs beyond the values that can be counted.

tests/benchmarks/fit_registers.py fits these numbers to compiled kernels, and rewrites them here.
"""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Overheads:
    """Registers per lane, unless a comment gives another unit."""

    # Matmuls and convolutions on MFMA
    loop_addresses: float = 11.0
    load_address: float = 1.43  # for each load instruction of a step
    image_address: float = 1.67  # more, for each load that finds its place in an image
    ragged_k: float = 0.24  # for each loaded register, if K's last step is masked
    fragments_needed: float = 0.8  # the share of two intrinsics' fragments that can't wait
    transposed: float = 0.4  # for each register of a fragment that LDS transposes as it is read
    fragments_ahead: float = 0.32  # the share of a step's first 32 that are read early
    one_step_addresses: float = 6.13
    one_step_masks: float = 0.2  # for each loaded register, if the tile overhangs the problem
    one_step_results: float = 0.78  # the share not yet stored, unless the stores are masked
    one_step_fragments: float = 0.83  # the share of the first 48 that are read early
    # Attention on MFMA
    softmax_state: float = 11.5
    score: float = 1.27  # for each score of a lane
    key_fragments: float = 0.39  # the share of K's and V's that can't wait
    keys_ahead: float = 0.11  # the share that are read early
    # Attention without MFMA
    decode_addresses: float = 3.72
    decode_ahead: float = 8.91
    wide_keys: float = 25.68  # for keys of 32 bits, if there is no loop
    unrolled_key: float = 7.24  # for those, for each step of a loop that is unrolled whole
    # Reductions and elementwise ops
    vector_addresses: float = 1.89
    index_division: float = 7.94  # for each further axis that a flat index is split into
    temporaries: float = 3.75  # for each element of a division, an exponential or the like
    serial_loop: float = 25.86  # a thread that walks its loop one element at a time
    partial_sums: float = 0.56  # for each that a lane carries around a loop
    lane_loads_ahead: float = (
        1.77  # for each loaded register of the later steps of an unrolled loop
    )
    widened_ahead: float = 0.5  # for each element of a lane in one step
    fused_element: float = 1.32  # for each element of a lane that a later op goes over again
    thread_loads_ahead: float = 0.98  # for each element that a thread's unrolled loop loads
    deferred_sums: float = 40.0  # beside the products of a loop that adds them only at its end
    streamed_row: float = 0.57  # the share of a norm's 32-bit row and scale that is live at once
    fused_row: float = 1.0  # for each further row of a thread, in a norm
    row_ahead: float = 0.3  # the share of a norm's row that is loaded early as well
    exponentials: float = 13.58  # the most temporaries of a softmax that a thread has whole
    f16_exponentials: float = 11.64  # the same for f16, which needs no range reduction
    softmax_row: float = 1.59  # for each further row of that thread
    strided_row: float = 0.67  # what an element counts towards a long row, if it is strided
    long_row: float = 0.17  # for each element of a long row that is unrolled whole


OVERHEADS = Overheads()
