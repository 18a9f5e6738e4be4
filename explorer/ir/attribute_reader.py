"""The one reader of IREE's attribute text, however a release from 3.10 on spells it.

Keys that this project has never seen are kept, so that a developer's new attribute is a change.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple
lazy import json

type Entries = dict[str, Any]

_MARK = re.compile(r"[<\[{(,\])}]|(?<!-)>")
_PLAIN_COPY = "#iree_gpu.derived_thread_config"
_PER_LOOP = ("workgroup", "thread", "partial_reduction")


class KernelAttributes(NamedTuple):
    """A kernel's translation info and lowering configs, with differences of spelling removed."""

    translation: Entries  # with the pipeline's options among the others
    configs: list[Entries]  # distinct: the root's first, and attention's QK before its PV


def find_attributes(ir: str, name: str) -> Iterator[str]:
    """The text of each `name = #dialect.attribute<...>` in some IR."""
    for start in re.finditer(rf"\b{name} = (?=#)", ir):
        closing = (x for x, depth in _marks(ir, start.end()) if x[0] == ">" and not depth)
        if end := next(closing, None):
            yield ir[start.end() : end.end()]


def parameters_of(attribute: str) -> Entries:
    """What stands between an attribute's angle brackets. One without a name is a key, set True."""
    return _entries(attribute[attribute.find("<") + 1 : -1].removeprefix("{").removesuffix("}"))


def read_attributes(translation_info: str, lowering_configs: Sequence[str]) -> KernelAttributes:
    configs = [_config(text) for text in lowering_configs]
    reductions = [x for x in configs if "lane_basis" in x and "partial_reduction" in x]
    if shared := [x["workgroup"] for x in reductions if "workgroup" in x]:
        # Older releases repeat the workgroup tile on every op, and newer ones have it on the root.
        root = [x for x in reductions if "workgroup" in x][-1]
        rest = [{k: v for k, v in x.items() if k != "workgroup"} for x in configs if x is not root]
        configs = [root, *(x for x in rest if x | {"workgroup": shared[-1]} != root)]
    distinct = {json.dumps(x, sort_keys=True): x for x in configs}
    order = sorted(distinct, key=lambda text: (_place(distinct[text]), text))
    return KernelAttributes(_translation(translation_info), [distinct[text] for text in order])


def differences(
    before: KernelAttributes, after: KernelAttributes
) -> Iterator[tuple[str, str, str]]:
    """Each key that differs, with its two values."""
    configs = zip_longest(before.configs, after.configs, fillvalue=dict[str, Any]())
    for old, new in ((before.translation, after.translation), *configs):
        for key in old | new:
            if old.get(key) != new.get(key):
                yield key, _worded(old.get(key, "absent")), _worded(new.get(key, "absent"))


def _worded(value: object) -> str:
    return re.sub(r"#iree_\w+\.|'", "", str(value))


def _place(config: Entries) -> tuple[bool, int]:
    """QK promotes two operands and PV one. Without MFMA, QK's own loop comes later than PV's."""
    inner = "workgroup" not in config and "tile_sizes" not in config
    return inner, -sum(config.get("subgroup_basis", [[], []])[1])


def _translation(text: str) -> Entries:
    found: Entries = {}
    if pipeline := re.search(r"pipeline = (?:#\S+<|LLVMGPU)?([\w.#]+)", text):
        found["pipeline"] = pipeline[1]
    for key, value in re.findall(r"\b(workgroup_size|subgroup_size) = (\[.*?\]|\d+)", text):
        found[key] = json.loads(value)
    extras = _entries(text[text.index("{") + 1 : text.rindex("}")]) if "{" in text else {}
    options = parameters_of(extras.pop("gpu_pipeline_options", "<>"))
    return found | extras | {key: value for key, value in options.items() if value}


def _config(text: str) -> Entries:
    found = parameters_of(text)
    if set(found.get("promotion_types", ())) <= {_PLAIN_COPY}:
        found.pop("promotion_types", None)
    if expansion := re.search(r"\[(\d+), \d+\].*, (\d+)\]>", found.get("expand_dims", "")):
        _fold(found, int(expansion[1]), int(expansion[2]))
    return found


def _fold(config: Entries, loop: int, vector: int) -> None:
    """3.11 splits a reduction's loop into vectors and their elements, and tiles the two apart."""
    del config["expand_dims"]
    for key in _PER_LOOP:
        if key in config:
            del config[key][loop + 1]
    config["thread"][loop] = vector
    config["partial_reduction"][loop] *= vector
    for key in ("lane_basis", "subgroup_basis"):
        counts, mapping = config[key]
        config[key] = [counts[: loop + 1] + counts[loop + 2 :], mapping[:-1]]


def _entries(text: str) -> Entries:
    pairs = (part.partition(" = ") for part in _parts(text))
    return {key: _value(value or "true") for key, _, value in pairs}


def _value(text: str) -> Any:
    if text.startswith("["):
        return [_value(part) for part in _parts(text[1:-1])]
    return json.loads(text) if re.fullmatch(r"-?\d+|true|false", text) else text


def _parts(text: str) -> Iterator[str]:
    """Split at the commas that are in no bracket."""
    start = 0
    for mark, depth in _marks(text):
        if mark[0] == "," and not depth:
            yield text[start : mark.start()].strip()
            start = mark.end()
    if text[start:].strip():
        yield text[start:].strip()


def _marks(text: str, start: int = 0) -> Iterator[tuple[re.Match[str], int]]:
    """Each bracket and comma, with the number of brackets that are open after it."""
    depth = 0
    for mark in _MARK.finditer(text, start):
        depth += (mark[0] in "<[{(") - (mark[0] in ">]})")
        yield mark, depth
