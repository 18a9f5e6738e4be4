"""Every fitted number of the model. docs/model.md has the commands that fit them."""

from typing import NamedTuple


class RegisterCosts(NamedTuple):
    """Registers a lane for each unit of `registers.Demand`, field by field."""

    base: float
    accumulators: float
    fragments: float
    loads: float
    addresses: float


class Timing(NamedTuple):
    launch_us: float
    issue_efficiency: float  # of the peak rate of matrix or vector instructions
    lds_efficiency: float
    l2_bytes_per_clock: float  # a compute unit
    narrow_load_cost: float  # extra L2 time for each halving of the loads' width
    memory_efficiency: float  # of peak HBM bandwidth
    step_wait_clocks: float  # a reduction step that nothing hides
    round_wait_clocks: float  # first loads and last stores of a round of workgroups
    overlap: float  # terms combine as a norm of this order: 1 adds them, infinity takes the largest


class Constants(NamedTuple):
    registers: dict[str, RegisterCosts]  # by kind of kernel
    timing: Timing


FITTED = Constants(
    registers={
        "matrix": RegisterCosts(
            base=15.6, accumulators=1.04, fragments=1.03, loads=0.39, addresses=0.15
        ),
        "attention": RegisterCosts(
            base=22.44, accumulators=1.0, fragments=0.44, loads=0.54, addresses=1.24
        ),
        "decode": RegisterCosts(
            base=1.0, accumulators=1.14, fragments=0.0, loads=2.18, addresses=0.0
        ),
        "pointwise": RegisterCosts(
            base=1.96, accumulators=1.15, fragments=4.99, loads=0.0, addresses=9.02
        ),
        "unrolled": RegisterCosts(
            base=8.77, accumulators=4.19, fragments=0.97, loads=0.0, addresses=0.0
        ),
        "lanes": RegisterCosts(
            base=5.28, accumulators=1.0, fragments=0.65, loads=0.0, addresses=2.13
        ),
        "threads": RegisterCosts(
            base=6.56, accumulators=2.8, fragments=0.62, loads=0.0, addresses=0.0
        ),
    },
    timing=Timing(
        launch_us=1.53,
        issue_efficiency=0.525,
        lds_efficiency=0.434,
        l2_bytes_per_clock=77.3,
        narrow_load_cost=2.74,
        memory_efficiency=0.52,
        step_wait_clocks=200.0,
        round_wait_clocks=2810.0,
        overlap=1.47,
    ),
)
