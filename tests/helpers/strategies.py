"""Hypothesis strategies for problems."""

from random import Random

from hypothesis import strategies as st

import iree_explorer as ix
from iree_explorer.inputs.sampling import FAMILIES, random_op


@st.composite
def cases(draw):
    """An op, a target that has its type, and flags."""
    target = draw(st.sampled_from(list(ix.TARGETS.values())))
    rng = Random(draw(st.integers(0, 2**32)))
    op = random_op(rng, draw(st.sampled_from(list(FAMILIES))), target.arch.f8_types)
    return op, target.name, draw(st.sampled_from(list(ix.PRESETS.values())))
