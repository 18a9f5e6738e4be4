import contextlib
import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import cli
from strategies import cases

import iree_explorer as ix
from iree_explorer.support import files

NHWC = "--in_layout NHWC --fil_layout NHWC --out_layout NHWC"
BF16 = "'c10::BFloat16'"
QKV = "[2, 8, 128, 64], [2, 2, 256, 64], [2, 2, 256, 32]"
NOTATIONS = {
    f"./bin/MIOpenDriver convbfp16 -n 4 -c 96 -H 40 -W 30 -k 192 -y 1 -x 3 -q 1 -F 1 -t 1 {NHWC}": [
        "conv2d n=4 h=40 w=30 c=96 f=192 kh=1 kw=3 pad_w=1 dtype=bf16 out=bf16"
    ],
    "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 2": [
        f"conv2d n=2 h=32 w=32 c=3 f=32 kh=3 kw=3 dtype=f32 layout=nchw_fchw direction={direction}"
        for direction in ("forward", "backward_data", "backward_weight")
    ],
    "convfp16 -u 2 -z same -y 5 -x 5": [
        "conv2d n=100 h=32 w=32 c=3 f=32 kh=5 kw=5 stride=2 stride_w=1 pad=1 pad_w=2 out=f16"
        " layout=nchw_fchw"
    ],
    f"convfp16 -n 1 -c 8 -k 4 -H 5 -W 5 -u 2 -v 2 -p 1 -q 1 -Y 1 -X 1 -m trans {NHWC}": [
        "conv2d n=1 h=10 w=10 c=4 f=8 kh=3 kw=3 stride=2 pad=1 out=f16 direction=backward_data"
    ],
    "gemmfp16 --a_w 768 --a_h 200 --b_w 3072 --transB 1": [
        "matmul m=768 n=3072 k=200 layout=nt out=f16"
    ],
    "gemm --a_w 8 --a_h 16 --b_w 32 --transB 1 -F 2": ["matmul m=8 n=16 k=32 dtype=f32"],
    "MIOpenDriver gemmfp16 --a_w 768 --a_h 200 --b_w 3072 --transB 1": [
        "matmul m=200 n=3072 k=768 layout=nt out=f16"
    ],
    "layernormbfp16 --input 2x3x4x64 -t 1": ["layernorm shape=2x3x4x64 dtype=bf16"],
    f'aten::mm "[[200, 768], [768, 3072]]" "[{BF16}, {BF16}]" "[[768, 1], [1, 768]]" "[0, 0]"': [
        "matmul m=200 n=3072 k=768 dtype=bf16 layout=nt out=bf16"
    ],
    "aten::addmm \"[[8], [4, 2], [2, 8], [], []]\" \"['float', 'float', 'float', '', '']\""
    " \"[[1], [1, 4], [8, 1], [], []]\" \"['', '', '', '1', '1']\"": [
        "matmul m=4 n=8 k=2 dtype=f32 layout=tn epilogue=bias"
    ],
    f'aten::scaled_dot_product_attention "[{QKV}, [], [], []]" "{["c10::Half"] * 6}"'
    f" \"{[[]] * 6}\" \"['', '', '', 'None', '0.0', 'True']\"": [
        "attention batch=2 heads=8 kv_heads=2 q_len=128 kv_len=256 head_dim=64 v_dim=32 mask=causal"
    ],
    "hipblaslt-bench -m 3072 -n 200 -k 768 --transA T --transB N --precision f16_r": [
        "matmul m=200 n=3072 k=768 layout=nt out=f16"
    ],
    "hipblaslt-bench -m 64 --transB T --a_type f8_fnuz_r --b_type f8_fnuz_r --d_type bf16_r"
    " --beta 0.000000 --bias_vector --batch_count 2 --solution_index -7": [
        "matmul m=128 n=64 k=128 batch=2 dtype=f8E4M3FNUZ out=bf16 layout=tn epilogue=bias"
    ],
    "main_dispatch_0_matmul_200x3072x768_f16xf16xf32": ["matmul m=200 n=3072 k=768"],
    "main$async_dispatch_12_batch_matmul_8xDx64x32_f32.kd": [
        "matmul batch=8 m=1024 n=64 k=32 dtype=f32 dynamic=m"
    ],
}
CLEAN = [
    ix.Entry(ix.Matmul(m=512, n=4096, k=11008, dtype="bf16", layout="nt"), "up, gate", 32),
    ix.Entry(ix.Matmul(m=1, n=64, k=128, batch=8), "scores"),
]
SAVED = [
    'tag,batch,M,N,K,dtype,transpose_a,transpose_b,count\n"up, gate",1,512,4096,11008,bf16,False,'
    "True,32\nscores,8,1,64,128,f16,False,False,1",
    "\ufeffShapes: M N K\r\n\r\nName;B;m;n;k;Data type;transB;Calls;\r\n"
    "up, gate;;512,0;4.096;11 008;BFloat16;T;32;\r\n;;;;;;;;\r\nscores;8;1;64;128;half;N;;\r\n",
    "# exported\nlabel\tOp\tm\tn\tk\tbatch\tprecision\tlayout\trepeats\rup, gate\tGEMM\t512.0\t"
    "4,096\t11008\t1\ttorch.bfloat16\tNT\t32\rscores\tbmm\t1\t64\t128\t8\tfp16\tnn\t1\r",
    '{"shapes": [{"tag": "up, gate", "M": 512, "N": 4096, "K": 11008, "dtype": "bf16", "transB":'
    ' true, "count": 32}, {"tag": "scores", "problem": "matmul m=1 n=64 k=128 batch=8"}]}',
    '# two\n  32 matmul m=512 n=4096 \\\n k=11008 dtype=bf16 layout=nt tag="up, gate" # big\n\n'
    "matmul tag=scores m=1 n=64 k=128 batch=8",
]


@pytest.mark.parametrize(("line", "problems"), NOTATIONS.items())
def test_other_tools_lines(line, problems):
    assert [entry.op for entry in ix.parse_workload(line)] == list(map(ix.parse, problems))


@pytest.mark.parametrize("text", SAVED)
def test_files_as_people_save_them(text):
    workload = ix.parse_workload(text.encode())
    assert (workload.entries, workload.bad_rows, workload.notes) == (CLEAN, [], [])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("N,C,H,W,K,R,S,padding\n1,3,9,9,8,3,3,1", "conv2d n=1 h=9 w=9 c=3 f=8 kh=3 kw=3 pad=1"),
        (
            "B,H,seq_len,D,causal\n1,8,64,32,yes",
            "attention batch=1 heads=8 q_len=64 kv_len=64 head_dim=32 mask=causal",
        ),
        ("m n k dtype\n8 8 64 mxfp4", "scaled_matmul m=8 n=8 k=64"),
        ('[{"shape": [4, 8], "perm": [1, 0]}]', "transpose shape=4x8 perm=1,0"),
        ("Name,Calls\nf_dispatch_3_softmax_4x64xf32_generic,1", "softmax shape=4x64 dtype=f32"),
    ],
)
def test_the_op_is_inferred(text, problem):
    assert [entry.op for entry in ix.parse_workload(text)] == [ix.parse(problem)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shape\n4x64", "line 2: This may be any of .* Add an op column"),
        ("M,N,dtype\n1,2,f16", "needs a column for k"),
        ("m,n,k,M\n1,2,3,4", "two columns called m"),
        ("m,n,k\n4.096,1,1", "may be a fraction"),
        ("m,n,k\n4,096,1,1", "4 cells"),
        ("m,n,k,count\n4,1,1,0", "count must be from 1"),
        ("problem,m\nmatmul m=1 n=1 k=1,2", "m=1, and its column '2'"),
        ('[{"m": 1,}]', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"format_version": 2, "rows": []}', "Update"),
        ("convfp16 --spatial_dim 3", "2-D"),
        ("main_dispatch_1_elementwise_64_f32", "dump-executable-sources"),
        (b"\x89PNG\0\0\0\x81\x8d\xff", "neither text nor"),
        ("# nothing", "no problems"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_read_says_why(text, message):
    with pytest.raises(ix.InputError, match=message):
        ix.parse_workload(text)


def test_what_is_assumed_or_unused_is_said():
    assert "no layout" in str(ix.sweep("f_dispatch_0_matmul_8x8x8_f32", "mi300x"))
    assert ix.parse_workload("m,n,k,dtpye\n1,1,1,f32").notes == [
        "Columns that are not used: 'dtpye'."
    ]


def test_bad_rows_are_reported_and_the_others_run(tmp_path):
    text = "tag,m,n,k,count\na,8,8,8,3\n\nb,0,8,8,1\nc,16,8,8,1\n"
    result = cli("sweep", "-", "-o", tmp_path / "out.csv", input=text)
    assert result.exit_code == 2
    assert "line 4: m must be from 1" in result.stderr
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["tag"], row["repeats"]) for row in rows] == [("a", "3"), ("c", "1")]


def test_a_row_of_totals_is_left_out_and_said():
    workload = ix.parse_workload("```csv\nname,m,n,k\na,5.12E+02,8,8\nTotal,,,8\n```")
    assert [entry.op.m for entry in workload] == [512] and not workload.bad_rows
    assert workload.notes == ["The row of totals, line 4, is left out."]


def test_a_size_that_a_spreadsheet_may_have_rounded_is_refused():
    with pytest.raises(ix.InputError, match="may be rounded"):
        ix.parse_workload("m,n,k\n2.87E+04,8,8")


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_a_patched_export_names_its_patch_and_reads_back(name, tmp_path):
    table = ix.sweep("matmul m=1..3 n=64 k=64", "mi300x", patches=["skinny=2"])
    ix.save(table, tmp_path / name)
    assert "skinny=2" in (tmp_path / name).read_text()
    assert [x.op for x in ix.read_workload(tmp_path / name)] == [row.op for row in table]


def test_repeats_weigh_the_total():
    table = ix.sweep(CLEAN, "mi300x")
    first, second = table["latency_us"]
    assert table.total_us == pytest.approx(32 * first + second)
    assert list(table.to_pandas()["repeats"]) == [32, 1]


TAGS = st.text("=+-@'\"#,;<\\ aµ", max_size=5).map(str.strip)


@given(st.lists(st.tuples(cases(), TAGS, st.integers(1, 9)), min_size=1, max_size=3))
def test_exports_and_entry_lines_read_back(tmp_path_factory, drawn):
    entries = [ix.Entry(case[0], tag, repeats) for case, tag, repeats in drawn]
    _, target, flags = drawn[0][0]
    paths = [tmp_path_factory.getbasetemp() / f"back.{kind}" for kind in ("csv", "json")]
    ix.sweep_to_file(entries, target, paths, flags)
    for path in paths:
        back = ix.read_workload(path)
        assert (back.entries, ix.Setup.of(problems=back)) == (entries, ix.Setup.of(target, flags))
    cells = [cell for row in csv.reader(paths[0].read_text().splitlines()) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert ix.parse_workload("\n".join(map(str, entries))).entries == entries


def test_a_files_target_holds_unless_one_is_given(tmp_path):
    (path := tmp_path / "in.csv").write_text("m,n,k,target\n64,64,64,MI355X")
    assert "mi355x" in cli("sweep", path).stdout
    assert "gfx942" in cli("sweep", path, "--target", "gfx942").stdout
    path.write_text("m,n,k,flags\n64,64,64,--iree-hal-preprocess-executables-with=x")
    assert cli("sweep", path).exit_code == 2


def test_streamed_files_equal_saved_ones(tmp_path):
    line = "matmul m=1..2100 n=64 k=64"
    ix.sweep_to_file(line, "mi300x", [tmp_path / "a.csv", tmp_path / "a.json"])
    ix.save(ix.sweep(line, "mi300x"), tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert len(json.loads((tmp_path / "a.json").read_text())["rows"]) == 2100


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "big.csv").open("wb") as file:
        file.truncate(files.MAX_BYTES + 1)
    assert "limit of 100 MiB" in cli("sweep", path).stderr


@given(
    st.sampled_from([*NOTATIONS, *SAVED]),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 4), st.text("019-.,;\"'[]{}\\ x=\n²", max_size=3))
    ),
)
def test_damaged_input_is_a_workload_or_an_input_error(text, edits):
    for share, cut, junk in edits[:3]:
        place = int(share * len(text))
        text = text[:place] + junk + text[place + cut :]
    with contextlib.suppress(ix.InputError):
        assert all(ix.parse(str(entry.op)) == entry.op for entry in ix.parse_workload(text))
