"""How a rule calls a step that a patch may have wrapped."""

from typing import Any


class Hooks(frozendict[Any, Any]):
    """`hooks[step](...)` calls the function `step`, or what a patch has put in its place.

    A step's positional-only parameters are the values that a patch sees. The trace follows them,
    and then anything else that the step needs. `heuristics/steps.py` names the steps.
    """

    def __getitem__[F](self, step: F) -> F:
        found: F = self.get(step, step)
        return found


NO_HOOKS = Hooks()
