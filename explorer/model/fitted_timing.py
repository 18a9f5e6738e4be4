"""The public profile. tests/benchmarks/fit_latency.py writes this."""

TIMING = {
    "launch_us": 1.7,
    "gfx942_matrix_share": 0.563,
    "gfx950_matrix_share": 0.407,
    "transposing_cost": 1.19,
    "line_clocks": 4.76,
    "store_clocks": 0.178,
    "masked_store_cost": 4.42,
    "refetch_share": 0.679,
    "round_clocks": 3160.0,
    "spill_clocks": 163.0,
    "park_clocks": 26.1,
    "last_round_relief": 0.388,
    "overlap": 4.07,
}
BANDS = [
    ("MI300X", "16-bit matmul with MFMA", 163, 0.078, 0.244, 0.85, 1.191),
    ("MI355X", "16-bit matmul with MFMA", 79, 0.103, 0.32, 0.805, 1.35),
]
