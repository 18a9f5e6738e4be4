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
        "matrix": RegisterCosts(13.52, 1.12, 0.81, 0.89, 0.0),
        "attention": RegisterCosts(20, 1, 0.5, 0.5, 1),
        "decode": RegisterCosts(20, 1, 0, 1, 0),
        "lanes": RegisterCosts(7.0, 0.0, 0.26, 1.01, 0.38),
        "threads": RegisterCosts(3.83, 1.01, 0.35, 0.55, 0.0),
    },
    timing=Timing(
        launch_us=1.53,
        issue_efficiency=0.525,
        lds_efficiency=0.434,
        l2_bytes_per_clock=77.4,
        narrow_load_cost=2.76,
        memory_efficiency=0.52,
        step_wait_clocks=200.0,
        round_wait_clocks=2810.0,
        overlap=1.46,
    ),
)
