"""The values that a lane has live in attention without MFMA, as in decoding.

A lane holds its share of one query, one key and one row of values. The peak comes in QK or in PV,
each of which widens its operands to f32.
"""

from math import prod

from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.config import LoweringConfig
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Loops
from iree_explorer.model.fitted_registers import Overheads
from iree_explorer.model.live_vector import Live
from iree_explorer.model.work import Work, volume
from iree_explorer.targets.known import LOAD_BITS

_UNROLLED_STEPS = 3  # LLVM unrolls so few steps whole

# Without a loop, the registers for each element of a lane's query and key together. f16 widens one
# of the two and bf16 both, f32 needs only one at a time, and f8 stays packed until it is used.
_HEAD_REGISTERS = frozendict(f16=1.5, bf16=2.0, f32=1.0, f64=1.0)
_PACKED_F8 = 0.25


def live(work: Work, o: Overheads) -> Live:
    root, sizes, (_, qk, pv) = work.root, work.dispatch.sizes, work.config.lowering_configs
    _, _, n, k1, k2 = root.attention_roles
    dtype = root.inputs[0].dtype
    bits, head_lanes, value_lanes = BITS[dtype], _lanes_on(qk, k1), _lanes_on(pv, n)
    head = volume(k1, sizes) / head_lanes
    loaded = round_up(sizes[n[-1]], value_lanes * LOAD_BITS // bits)
    values = min(work.tile[n[-1]], loaded) / value_lanes
    packed, narrow = values * bits / 32, bits < 32
    addresses = o.decode_addresses + (head_lanes > 1)
    if work.waves > 1:  # they exchange a maximum, a sum and an output, and a loop has its counter
        addresses += 3 + (work.steps > 1)

    if work.steps == 1:
        held = head * _HEAD_REGISTERS.get(dtype, _PACKED_F8) + (0 if narrow else o.wide_keys)
        if held + addresses > (in_pv := 2 * values + o.decode_addresses + 2):
            return {"query and key": held, "addresses": addresses}, 0
        return {"values and outputs": in_pv}, 0

    uses = {"query": head, "accumulators": values, "addresses": addresses}
    if not work.dispatch.knows(k2):
        uses["masks"] = packed
    key = head if narrow else 0  # a key of 32 bits is multiplied as it arrives
    if not narrow and work.steps <= _UNROLLED_STEPS:
        key = o.unrolled_key * work.steps
    early = 0 if work.overhangs(n[-1]) else packed  # a masked load waits for QK to end
    widened = values + packed * narrow + o.decode_addresses
    uses |= {"key": key, "values": early} if key + early > widened else {"values": widened}
    return uses, o.decode_ahead + (0 if narrow else head)


def _lanes_on(config: LoweringConfig, loops: Loops) -> int:
    counts, places = config.lane_basis or ((), ())
    return prod([counts[places[config.nest.loops.index(x)]] for x in loops]) if counts else 1
