"""Lists that are easy to read wrongly without noticing."""

import gzip
import zipfile

import pytest
from running import cli

import iree_explorer as ix
from iree_explorer.inputs.models import MODELS

SMALL = "matmul m=64 n=64 k=64"
LOG = (
    "MIOpen(HIP): Command [LogCmd{}Convolution] ./bin/MIOpenDriver convfp16 -n 1 -c 64 -H 16 -W 16"
)
TRANSPOSED = "-y 2 -x 2 -u 2 -v 2 -m trans -F 1"
GEMM = "hipblaslt-bench -m 512 -n 512 -k 512"
READ = {
    f"problem,dtype,layout\n{SMALL},bf16,nt": [f"{SMALL} dtype=bf16 layout=nt"],
    f"problem,Type,transB\n{SMALL} dtype=bf16,bfloat16,T": [f"{SMALL} dtype=bf16 layout=nt"],
    "problem,layout\nf_dispatch_0_matmul_64x64x64_f16xf16xf32,nt": [f"{SMALL} layout=nt"],
    '{"dtype": "bf16", "Layout": "nt", "shapes": [{"m": 64, "n": 64, "k": 64},'
    f' "{SMALL} dtype=f32"]}}': [f"{SMALL} dtype=bf16 layout=nt", f"{SMALL} dtype=f32 layout=nt"],
    "id,m,n,k\n#1,64,64,64\n# so far, so good, we think, yes\n2,128,64,64": [
        SMALL,
        "matmul m=128 n=64 k=64",
    ],
    "m,n,k\n#8,8,8\n64,64,64": [SMALL],
    "MIOpenDriver layernormfp32 -n 32 -c 4 -H 16 -W 768 -F 1 -m 0": [
        "layernorm shape=32x4x16x768 dtype=f32"
    ],
    "main_dispatch_0_matvec_like_32x4096x128_f16xf16xf32": ["matmul batch=32 m=1 n=4096 k=128"],
    "main_dispatch_0_matvec_like_1x4096x128_f16xf16xf32": ["matmul m=1 n=4096 k=128"],
    f"{GEMM} --bias_vector --gradient": ["matmul m=512 n=512 k=512 out=f16"],
    "rocblas-bench -f gemm_ex --transposeA T --transposeB N -m 4096 -n 512 -k 1024 --a_type f16_r"
    " --b_type f16_r --c_type f16_r --d_type f16_r --compute_type f32_r": [
        "matmul m=512 n=4096 k=1024 layout=nt out=f16"
    ],
    "./rocblas-bench -f gemm_strided_batched -r s -m 8 -n 16 --batch_count 3": [
        "matmul m=16 n=8 k=128 batch=3 dtype=f32"
    ],
    "Validator,PT_VERSION,2.5.0\nGemmTunableOp_Half_TN,tn_4096_512_1024,Gemm_Hipblaslt_1,0.02\n"
    "GemmStridedBatchedTunableOp_BFloat16_NN,nn_8_16_32_B_4_ld_8_32_8,Default,0.1\n"
    "ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e4m3fnuz_Half_TN,tn_8_16_32_rw_0_bias_Half": [
        "matmul m=512 n=4096 k=1024 layout=nt out=f16",
        "matmul m=16 n=8 k=32 batch=4 dtype=bf16 out=bf16",
        "matmul m=16 n=8 k=32 layout=nt dtype=f8E4M3FNUZ out=f16 epilogue=bias",
    ],
    """aten::mm '[[200, 768], [768, 3072]]' '["c10::BFloat16", "c10::BFloat16"]'"""
    """ '[[768, 1], [3072, 1]]' '["", ""]'""": ["matmul m=200 n=3072 k=768 dtype=bf16 out=bf16"],
}


def ops(text):
    workload = ix.parse_workload(text)
    assert not workload.bad_rows
    return [entry.op for entry in workload]


@pytest.mark.parametrize(("text", "lines"), READ.items(), ids=lambda x: repr(x)[:40])
def test_what_a_list_says_is_what_is_read(text, lines):
    assert ops(text) == list(map(ix.parse, lines))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"problem,dtype\n{SMALL} dtype=f16,bf16", "dtype=f16, and its column 'bf16'"),
        ("problem,d0\nsoftmax shape=4x8,5", "d0=4, and its column '5'"),
        ("hipblaslt-bench --M 4096 --N 1024 --K 512", "has no option '--M'"),
        ("MIOpenDriver convfp16 -n 1 -c 64 -h 56 -w 56", "has no option '-h'"),
        ("MIOpenDriver convfp16 -n 1 -c 64 -H 56 -w 56", "The width is -W"),
        ("rocblas-bench -f axpy -n 8", "GEMMs"),
    ],
)
def test_what_contradicts_itself_or_its_tool_is_a_bad_row(text, cause):
    with pytest.raises(ix.InputError, match=cause):
        ix.parse_workload(text)


@pytest.mark.parametrize(
    ("line", "remark"),
    [
        ("matmul m=8,192 n=64 k=64", "sizes 8 and 192"),
        ("softmax shape=4x1..8,192", "sizes 8 and 192"),
        (f"{GEMM} -r f32_r --compute_type xf32_r", "--compute_type xf32_r"),
        (
            f"{GEMM} --scaleA 2 --scaleAlpha_vector --amaxD",
            "--scaleA, --scaleAlpha_vector, --amaxD",
        ),
        (f"MIOpenDriver convfp16 -c 64 -k 8 -g 4 {TRANSPOSED}", "all groups' channels"),
    ],
)
def test_what_could_be_read_otherwise_is_said(line, remark):
    [note] = ix.parse_workload(line).notes
    assert remark in note


def test_a_logged_transposed_convolution_names_one_groups_channels():
    assert ops(f"{LOG.format('')} -k 8 -g 4 {TRANSPOSED}")[0].c == 32
    assert ops(f"MIOpenDriver convfp16 -c 64 -k 1 -g 64 {TRANSPOSED}")[0].c == 64


def test_a_search_in_a_log_is_no_call():
    assert len(ops(f"{LOG.format('Find')} -F 1\n{LOG.format('')} -F 1")) == 1


@pytest.mark.parametrize(("target", "own"), [("mi300x", "f8E4M3FNUZ"), ("mi355x", "f8E4M3FN")])
def test_a_plain_f8_is_the_targets_own(target, own):
    found = ix.predict(f"{GEMM} --a_type f8_r --b_type f8_r --d_type f16_r", target)
    assert (found.op.dtype, found.failure) == (own, None)


def test_counts_and_settings_at_the_top_of_a_json_file_hold_for_each_row():
    workload = ix.parse_workload(f'{{"Target": "mi355x", "count": 3, "rows": ["{SMALL}"]}}')
    assert (workload.entries[0].repeats, ix.sweep(workload).target.name) == (3, "mi355x")


def workbook(path, rows):
    cells = "".join(
        "<row>" + "".join(f'<c t="inlineStr"><is><t>{x}</t></is></c>' for x in row) + "</row>"
        for row in rows
    )
    space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="r" Type="{space}/officeDocument"'
            ' Target="xl/workbook.xml"/></Relationships>',
        )
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{space}"><sheets><sheet name="S" r:id="r"/></sheets></workbook>',
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            f'<Relationships><Relationship Id="r" Type="{space}/worksheet"'
            ' Target="worksheets/s.xml"/></Relationships>',
        )
        book.writestr(
            "xl/worksheets/s.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
        )


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "gzip", "xlsx"])
@pytest.mark.parametrize("tag", ["projeção", "größe", "2 µs"])
def test_a_file_is_read_however_it_was_saved(form, tag, tmp_path):
    path, text = tmp_path / "shapes", f"name,m,n,k\n{tag},64,64,64"
    if form == "xlsx":
        workbook(path, [line.split(",") for line in text.splitlines()])
    else:
        path.write_bytes(gzip.compress(text.encode()) if form == "gzip" else text.encode(form))
    assert ix.read_workload(path).entries == [ix.Entry(ix.parse(SMALL), tag)]


@pytest.mark.parametrize("command", ["explain", "mlir"])
def test_commands_on_one_problem_read_other_tools_lines(command):
    result = cli(command, "MIOpenDriver convfp16 -n 1 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -F 1")
    assert result.exit_code == 0 and "56" in result.stdout


@pytest.mark.parametrize(
    ("name", "teraflops"),
    [
        ("ResNet-50, batch 32", 32 * 2 * 4.09e-3),  # 4.09 billion multiply-adds an image
        ("SDXL UNet, 1024x1024", 2 * 6.75),  # for each of the two halves of a guided step
        ("Llama 3.1 8B, prefill of 2,048", 2 * 2048 * 6.98e-3 + 2.2),  # weights, and attention
    ],
)
def test_a_preset_has_its_models_work(name, teraflops):
    work = sum(op.flops * repeats for op, _, repeats in MODELS[name]())
    assert work / 1e12 == pytest.approx(teraflops, rel=0.01)
