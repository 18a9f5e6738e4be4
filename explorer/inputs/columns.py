"""What the columns of a spreadsheet mean, and the problems that a row of them names."""

import re
from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from pathlib import Path

from iree_explorer.inputs.lines import comma_notes, fields_on, problems_of
from iree_explorer.inputs.notations.any_line import problems_on
from iree_explorer.ir import dtypes
from iree_explorer.ir.catalog import OPS
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import Numbers, Size
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem

# Other names for a column, the likeliest first. A field's own name comes before them all.
_NAMES = {
    "problem": "command cmd arguments",
    "op": "operation operator op_type",
    "tag": "label name layer model kernel_name dispatch_name dispatch",
    "repeats": "count calls repeat call_count num_calls occurrences times frequency",
    "dtype": "type data_type datatype precision input_dtype input_type in_dtype a_type",
    "out": "out_dtype output_dtype out_type output_type result_type d_type c_type",
    "batch": "b batch_size batchsize batch_count bs",
    "transpose_a": "transa trans_a transposea ta",
    "transpose_b": "transb trans_b transposeb tb",
    "heads": "num_heads n_heads nheads q_heads num_q_heads hq h",
    "kv_heads": "num_kv_heads n_kv_heads hkv hk",
    "q_len": "seq_len_q seqlen_q q_seq_len seq_q sq seq_len seqlen s",
    "kv_len": "seq_len_kv seq_len_k seqlen_k seqlen_kv kv_seq_len seq_kv sk seq_len seqlen s",
    "head_dim": "headdim head_size hdim d",
    "causal": "is_causal",
    "c": "in_channels cin c_in",
    "f": "out_channels cout c_out filters k",
    "h": "in_h height",
    "w": "in_w width",
    "kh": "fil_h kernel_h r y kernel_size",
    "kw": "fil_w kernel_w s x kernel_size",
    "stride": "stride_h conv_stride_h",
    "stride_w": "conv_stride_w",
    "dilation": "dilation_h",
    "pad": "pad_h padding",
    "groups": "group_count g",
}
_EXTRAS = {"matmul": ("transpose_a", "transpose_b"), "attention": ("causal",)}
_OP_NAMES = dict.fromkeys(("gemm", "mm", "bmm", "batch_matmul"), "matmul") | {
    "conv": "conv2d",
    "convolution": "conv2d",
    "sdpa": "attention",
    "layer_norm": "layernorm",
    "rms_norm": "rmsnorm",
}
_TELLTALES = {"perm": "transpose", "fn": "elementwise", "kind": "reduce"}
_YES = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)


@lru_cache(maxsize=1024)
def plain_name(header: str) -> str:
    """`Transpose A` is transpose_a, and `Time (µs)` is time_us."""
    return "_".join(re.findall(r"[^\W_]+", re.sub("[µμ]", "u", header.lower())))


def whole_number(name: str, text: str, decimal_mark: str = ".") -> str:
    """The digits of a number that a spreadsheet has formatted. Other text comes back as it is."""
    if text.isdecimal():
        return text
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}(?:([,.'_\s])[0-9]{3})+", text)
    if grouped and grouped[1] == decimal_mark and text.count(decimal_mark) == 1:
        raise InputError(f"{name} is {text}, which may be a fraction. Write it in digits alone.")
    if grouped:
        return re.sub("[^0-9]", "", text)
    if zeros := re.fullmatch(r"([0-9][0-9,.'\s]*)[.,]0+", text):
        return whole_number(name, zeros[1], decimal_mark)
    if scientific := re.fullmatch(r"([1-9])[.,]?([0-9]*)[eE]\+?([0-9]{1,2})", text):
        digits, count = scientific[1] + scientific[2], int(scientific[3]) + 1
        if len(digits) < count:
            raise InputError(f"{name} is {text}, which may be rounded. Write it in digits alone.")
        return text if digits[count:].strip("0") else digits[:count]
    if "," in text and ".." not in text:
        raise InputError(f"{name} must be a whole number, not {shorten(text)}.")
    return text


class Columns:
    """A header, worked out once for all the rows below it."""

    def __init__(self, header: Iterable[str], decimal_mark: str = ".") -> None:
        self.names = [plain_name(name) for name in header]
        self.decimal_mark = decimal_mark
        self.problem, self.op, self.tag, self.repeats = map(
            self._find, ("problem", "op", "tag", "repeats")
        )
        self.fields = {name: self._fields(name) for name in OPS}
        self.ops = [op for op in OPS.values() if self.fields[op.name].keys() >= {*op.required()}]
        if not (self.problem or self.ops) and self.repeats:  # a profile's kernels
            self.problem = self.tag

    def _find(self, meaning: str, *others: str) -> str | None:
        names = (meaning, *_NAMES.get(meaning, "").split(), *others)
        return next((name for name in names if name in self.names), None)

    def _fields(self, op: str) -> dict[str, str]:
        """The column of each field that has one."""
        found = {x: self._find(x) for x in (*OPS[op].fields(), *_EXTRAS.get(op, ()))}
        if op == "conv2d":
            found["n"] = found["n"] or self._find("batch")
        return {field: column for field, column in found.items() if column}

    @property
    def known(self) -> set[str]:
        used = [self.problem, self.op, self.tag, self.repeats]
        used += [x for op in self.ops for x in self.fields[op.name].values()]
        return set(filter(None, used))

    def lack(self) -> str | None:
        """What keeps this from being a header, if it is nearly one."""
        op = max(
            OPS.values(),
            key=lambda op: len(self.fields[op.name].keys() & op.required()) / len(op.required()),
        )
        missing = [name for name in op.required() if name not in self.fields[op.name]]
        if len(op.required()) - len(missing) < 2:
            return None
        return f"For {op.name}, the header needs a column for {', '.join(missing)}."

    def problems(
        self, cells: Mapping[str, str], shared: Set[str], notes: set[str], folder: Path | None
    ) -> list[Problem]:
        """`cells` has no empty ones. Those in `shared` hold only where a line has no value."""
        line = cells.get(self.problem or "\0")
        if line is None:
            op = self._op(cells)
            return list(problems_of(op, self._texts(op, cells)))
        if self.problem == self.tag:  # a profile's columns are about something else
            return problems_on(line, notes, folder)
        own = {name: cell for name, cell in cells.items() if name not in shared}
        if line.split()[0].lower() in OPS:
            notes.update(comma_notes(line))
            return self._completed(*fields_on(line), cells, own)
        found: list[Problem] = []
        for x in problems_on(line, notes, folder):
            found += self._completed(type(x), x.words(), cells, own) if isinstance(x, Op) else [x]
        return found

    def _completed(
        self, op: type[Op], given: dict[str, str], cells: Mapping[str, str], own: Mapping[str, str]
    ) -> list[Problem]:
        """A line's fields, with the columns' for those that it leaves out. They must not clash."""
        texts = self._texts(op, cells) | given
        ops = list(problems_of(op, texts))
        for name, text in self._texts(op, own).items():
            if text != texts[name] and list(problems_of(op, texts | {name: text})) != ops:
                raise InputError(
                    f"The problem has {name}={texts[name]}, and its column {shorten(text)}."
                )
        for name, size in ops[0].sizes.items() if "shape" in texts and len(ops) == 1 else ():
            if name in own and whole_number(name, own[name], self.decimal_mark) != str(size):
                raise InputError(
                    f"The problem has {name}={size}, and its column {shorten(own[name])}."
                )
        return [*ops]

    def _texts(self, op: type[Op], cells: Mapping[str, str]) -> dict[str, str]:
        """The fields that the cells give, as a problem line would have them."""
        texts = {field: cells[x] for field, x in self.fields[op.name].items() if x in cells}
        _fold_switches(texts)
        fields = op.fields()
        for name, text in texts.items():
            kind = fields[name].kind
            if isinstance(kind, Size):
                texts[name] = whole_number(name, text, self.decimal_mark)
            elif isinstance(kind, Numbers) and ".." not in text:  # as in [32, 4096]
                texts[name] = kind.separator.join(re.findall(r"[^][()\s,x×]+", text))
        return texts

    def _op(self, cells: Mapping[str, str]) -> type[Op]:
        if self.op and self.op in cells:
            name = plain_name(cells[self.op])
            if op := OPS.get(_OP_NAMES.get(name, name)):
                return op
            raise unknown("op", cells[self.op], OPS)
        if not self.ops:
            raise InputError(f"The {self.problem} cell is empty.")
        fitting = [
            op.name
            for op in self.ops
            if all(self.fields[op.name][x] in cells for x in op.required())
        ] or [op.name for op in self.ops]
        fitting = [name for name in fitting if name != "swiglu"]  # only an op column says so
        if "scaled_matmul" in fitting:
            dtype = dtypes.canonical(cells.get(self.fields["matmul"].get("dtype", ""), ""))
            fitting.remove("matmul" if dtype == dtypes.F4 else "scaled_matmul")
        fitting = [x for cell, x in _TELLTALES.items() if cell in cells and x in fitting] or fitting
        if len(fitting) > 1:
            raise InputError(f"This may be any of {', '.join(fitting)}. Add an op column.")
        return OPS[fitting[0]]


def _fold_switches(texts: dict[str, str]) -> None:
    """Turn the columns that say yes or no into the fields that they stand for."""

    def is_set(name: str) -> bool:
        text = texts.pop(name, "no")
        if text.lower() not in _YES:
            raise unknown(name, text, ("true", "false", "T", "N", "1", "0"))
        return _YES[text.lower()]

    if "transpose_a" in texts or "transpose_b" in texts:
        layout = "nt"[is_set("transpose_a")] + "nt"[is_set("transpose_b")]
        if texts.setdefault("layout", layout).lower() != layout:
            raise InputError(f"The transposes make the layout {layout}, not {texts['layout']}.")
    if "causal" in texts and is_set("causal"):
        texts["mask"] = "causal"
