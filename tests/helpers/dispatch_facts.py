"""A dispatch as plain data without its names, so that two can be compared."""

from collections import defaultdict
from dataclasses import fields
from itertools import count

from iree_explorer.ir.nest import Operand, Window


def facts(dispatch):
    """Each fact by a key that says where it is. Loops and tensors are numbered as they appear."""
    group, sizes = dispatch.group, dispatch.sizes
    loops, tensors = defaultdict(count().__next__), defaultdict(count().__next__)

    def plain(value):
        if isinstance(value, Operand):
            return (tensors[value.name], value.dtype, *plain(value[2:]))
        if isinstance(value, tuple | Window):
            return tuple(map(plain, value))
        return loops[value] if isinstance(value, str) and value in group.loops else value

    def after_producers(nest):
        """Independent nests may come in any order, so they are put in that of their readers."""
        for operand in nest.inputs:
            if operand.name in group.makers:
                yield from after_producers(group.makers[operand.name])
        yield nest

    nests = list(dict.fromkeys(x for nest in group.nests[::-1] for x in after_producers(nest)))
    found = {"nests": len(nests), "root": nests.index(group.root)}
    for index, nest in enumerate(nests):
        found[index, "sizes"] = [(sizes[x], x in dispatch.unknown) for x in nest.loops]
        for field in fields(nest):
            if field.init and field.name != "name":
                found[index, field.name] = plain(getattr(nest, field.name))
    found["stores"] = plain(group.stores)
    for name in ("reshapes", "computes_input", "returns"):
        found[name] = getattr(group, name)
    for name in ("splits", "dynamic", "cut", "borders", "given"):
        found[name] = plain(getattr(dispatch, name))
    return found
