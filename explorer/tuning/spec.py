"""Tuning specs: tiles as a file that IREE applies, and the proof that it does."""

import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, Unpack

from iree_explorer.compare.verification import Verification
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.ir import attributes
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.prediction import Prediction, predict
from iree_explorer.predict.setup import GivenTarget, Settings, Setup
from iree_explorer.support.result import Result
from iree_explorer.targets.known import IREE_VERSION
from iree_explorer.tiles.override import STRATEGY
from iree_explorer.tiles.tile import Tile, as_tile
from iree_explorer.toolchain.compilation import compile_op
from iree_explorer.toolchain.matchers import matcher
from iree_explorer.toolchain.process import TIMEOUT_S, Limits

FLAG = "--iree-codegen-tuning-spec-path"

_OP, _PARAM = "!transform.any_op", "!transform.any_param"
_READ = "{transform.readonly}"


class Entry(NamedTuple):
    tile: Tile
    prediction: Prediction  # with that tile
    matcher: str

    @property
    def kernel(self) -> Kernel:
        return given_kernel(self.prediction)


def given_kernel(prediction: Prediction) -> Kernel:
    given = [kernel for kernel in prediction.dispatches if kernel.strategy == STRATEGY]
    if len(given) > 1:
        raise InputError(f"A tile is for one kernel, and this problem has {len(given)} for it.")
    return given[0]


@dataclass(frozen=True, repr=False)
class Spec(Result):
    """`text` is the file to give to `--iree-codegen-tuning-spec-path`."""

    entries: Sequence[Entry]

    @property
    def text(self) -> str:
        # A size that a matcher leaves unknown matches any, so such matchers must come last.
        ordered = sorted(self.entries, key=lambda entry: "?" in entry.matcher)
        return _module({f"tile_{number}": entry for number, entry in enumerate(ordered, 1)})

    @contextmanager
    def flag(self) -> Iterator[str]:
        """IREE's flag for this spec, which names a temporary file."""
        with tempfile.TemporaryDirectory(prefix="iree-explorer-") as folder:
            path = Path(folder, "spec.mlir")
            path.write_text(self.text)
            yield f"{FLAG}={path}"

    def prove(
        self, *, full: bool = True, timeout_s: float = TIMEOUT_S, cancel: Event | None = None
    ) -> Iterator[Verification]:
        """Compile each problem with the whole spec, and compare its configs with those asked for.

        `full` builds the kernels, for their registers, spills and LDS.
        """
        with self.flag() as flag:
            for _, prediction, _ in self.entries:
                op, target, flags = prediction.op, prediction.target, prediction.setup.quiet_flags
                limits = Limits(timeout_s, None, cancel)
                compiled = compile_op(op, target, (*flags, flag), not full, limits)
                yield Verification(
                    prediction, replace(compiled, flags=(*flags, f"{FLAG}=spec.mlir"))
                )


def tuning_spec(
    tiles: Mapping[Any, Tile | str],
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Spec:
    """A spec that gives each problem its tile. It takes a short compile a problem."""
    entries: list[Entry] = []
    setup, limits = Setup.of(target, flags, **settings), Limits(timeout_s, None, cancel)
    for problem, tile in tiles.items():
        prediction = predict(problem, setup, tile=tile)
        dispatch = given_kernel(prediction).work.dispatch
        found = matcher(prediction.op, dispatch, setup.target.name, setup.quiet_flags, limits)
        if twins := [x for x in entries if x.matcher == found and x.tile != as_tile(tile)]:
            other = twins[0].prediction.op
            raise InputError(f"A spec can't tell {prediction.op} from {other}: give both one tile.")
        entries.append(Entry(as_tile(tile), prediction, found))
    if not entries:
        raise InputError("A tuning spec needs at least one problem with its tile.")
    return Spec(entries)


def _module(entries: Mapping[str, Entry]) -> str:
    """Attention's config has a second attribute, for its two products."""
    sequences = [_action("apply", ["compilation_info"])]
    if any(len(entry.kernel.config.lowering_configs) > 1 for entry in entries.values()):
        sequences.append(
            _action("apply_to_attention", ["compilation_info", "decomposition_config"])
        )
    pairs = []
    for name, entry in entries.items():
        values = list(_values(entry.kernel))
        sequences.append(_match(name, entry, values))
        pairs.append(f"@{name} -> @{'apply' if len(values) == 1 else 'apply_to_attention'}")
    listed = ",\n    ".join(pairs)
    sequences.append(f"""\
transform.named_sequence @__kernel_config(%root: {_OP} {{transform.consumed}})
    -> {_OP} attributes {{iree_codegen.tuning_spec_entrypoint}} {{
  %result = transform.foreach_match in %root
    {listed}
    : ({_OP}) -> {_OP}
  transform.yield %result : {_OP}
}}""")
    body = textwrap.indent("\n\n".join(sequences), "  ")
    return f"""\
// Written by iree-explorer for IREE {IREE_VERSION}. Use it with {FLAG}=FILE.
module @iree_explorer attributes {{
    transform.with_named_sequence, iree_codegen.tuning_spec_with_default_entrypoint}} {{
{body}
}}
"""


def _values(kernel: Kernel) -> Iterator[str]:
    outer, *inner = map(attributes.lowering_config, kernel.config.lowering_configs)
    yield (
        f"#iree_codegen.compilation_info<\n    lowering_config = {outer},\n"
        f"    translation_info = {kernel.translation_info}>"
    )
    if inner:
        qk, pv = (f"{{lowering_config = {text}}}" for text in inner)
        yield f"{{\n    qk_attrs = {qk},\n    pv_attrs = {pv}}}"


def _action(name: str, keys: Sequence[str]) -> str:
    parameters = "".join(f",\n    %{key}: {_PARAM} {_READ}" for key in keys)
    lines = [f"transform.named_sequence @{name}(%op: {_OP} {_READ}{parameters}) {{"]
    lines += [f'  transform.annotate %op "{key}" = %{key} : {_OP}, {_PARAM}' for key in keys]
    return "\n".join([*lines, "  transform.yield", "}"])


def _match(name: str, entry: Entry, values: Sequence[str]) -> str:
    prediction = entry.prediction
    results = ", ".join(["%op", *(f"%config{place}" for place in range(len(values)))])
    types = ", ".join([_OP, *[_PARAM] * len(values)])
    about = " ".join([str(prediction.op), "on", prediction.target.name, *prediction.flags])
    return "\n".join(
        [
            f"// {' '.join(about.split())}",
            f"// {entry.tile}",
            f"transform.named_sequence @{name}(%op: {_OP} {_READ})\n    -> ({types}) {{",
            textwrap.indent(entry.matcher, "  "),
            *(
                f"  %config{place} = transform.param.constant {value} -> {_PARAM}"
                for place, value in enumerate(values)
            ),
            f"  transform.yield {results} : {types}",
            "}",
        ]
    )
