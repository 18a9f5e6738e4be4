from hypothesis import given
from strategies import cases

import iree_explorer as ix
from iree_explorer.ir.trace import Trace


@given(cases())
def test_a_strategy_that_is_not_tried_would_pass(case):
    prediction = ix.predict(*case)
    policy = prediction.setup.policy
    for kernel in prediction.dispatches:
        dispatch, trace = kernel.work.dispatch, Trace()
        tried = dict(policy.active[dispatch.group.root.kind]).keys() | policy.disabled
        assert kernel.strategy in tried
        for name in policy.strategies.keys() - tried:
            assert policy.strategy(name)(dispatch, prediction.target, policy, trace) is None
        assert not trace.steps
