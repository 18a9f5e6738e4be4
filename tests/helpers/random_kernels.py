"""Random functions around the ops that no problem line can say: gather, scatter, sort and so on."""

from random_programs import Writer

BIG = (128, 256, 512, 1024, 1280, 2048, 4096)
YIELD = "iree_linalg_ext.yield"


def typed(w, *values):
    return f"{', '.join(x.name for x in values)} : {', '.join(map(w.type, values))}"


def maybe_mapped(w, value):
    """Sometimes with elementwise work on it, which IREE may fuse."""
    if w.rng.random() < 0.6 or value.dtype.startswith("i"):
        return value
    return w.generic([value, w.argument(w.some(value.axes))], w.shuffled(value.axes), "f32")


def maybe_consumed(w, value):
    return w.step(value, [value]) if w.rng.random() < 0.5 else value


def indices(w, batch, depth):
    w.sizes["x"] = depth
    value = w.in_order([*batch, *"x" * (depth > 1)], w.rng.choice(["i32", "i64"]))
    if w.rng.random() < 0.6:
        return value
    return w.define(value, f"arith.addi {value.name}, {value.name} : {w.type(value)}")


def pool_and_slices(w):
    """The axes that are indexed, those that pick an index, and those of each slice."""
    w.sizes |= {"p": 512, "q": 7}
    rng = w.rng
    return "pq"[: rng.choice([1, 1, 2])], "ab"[: rng.randint(1, 2)], "cde"[: rng.randint(0, 3)]


def gather(w):
    pool, batch, within = pool_and_slices(w)
    source, picks = w.in_order(pool + within), indices(w, batch, len(pool))
    out = w.empty(batch + within, source.dtype)
    head = f"iree_linalg_ext.gather dimension_map = {list(range(len(pool)))}"
    text = f"{head} ins({typed(w, source, picks)}) outs({typed(w, out)}) -> {w.type(out)}"
    return [maybe_consumed(w, w.define(out, text))]


def scatter(w):
    pool, batch, within = pool_and_slices(w)
    axes = tuple(batch + within)
    updates = w.in_order(axes)
    if w.rng.random() < 0.5:
        extra = "r" * (w.rng.random() < 0.3)
        w.sizes["r"] = w.size()
        updates = w.generic([w.argument([*axes, *extra]), updates], axes, "f16")
    picks, out, t = (
        indices(w, batch, len(pool)),
        w.in_order(pool + within, updates.dtype),
        updates.dtype,
    )
    unique = w.rng.choice(["true", "true", "true", "false"])
    head = (
        f"iree_linalg_ext.scatter dimension_map = {list(range(len(pool)))} unique_indices({unique})"
    )
    body = f"{{\n^body(%new: {t}, %old: {t}):\n{YIELD} %new : {t}\n}}"
    text = f"{head} ins({typed(w, updates, picks)}) outs({typed(w, out)}) {body} -> {w.type(out)}"
    return [w.define(out, text)]


def comparison(dtype):
    test = f"%more = arith.cmpf ogt, %l, %r : {dtype}"
    return f"{{\n^body(%l: {dtype}, %r: {dtype}):\n{test}\n{YIELD} %more : i1\n}}"


def sort(w):
    x = maybe_mapped(w, w.argument("abc"[: w.rng.randint(1, 3)]))
    out, axis = w.empty(x.axes, x.dtype), w.rng.randrange(len(x.axes))
    head = f"iree_linalg_ext.sort dimension({axis}) ins({typed(w, x)}) outs({typed(w, out)})"
    return [maybe_mapped(w, w.define(out, f"{head} {comparison(x.dtype)} -> {w.type(out)}"))]


def topk(w):
    w.sizes |= {"k": 4, "n": w.rng.choice([50, 4096])}
    axes = w.shuffled("abn"[w.rng.randint(0, 2) :])
    x, kept = w.in_order(axes), ["k" if axis == "n" else axis for axis in axes]
    outs = w.empty(kept, x.dtype), w.empty(kept, "i32")
    head = f"iree_linalg_ext.topk dimension({axes.index('n')}) ins({typed(w, x)})"
    return w.define_all(outs, f"{head} outs({typed(w, *outs)}) {comparison(x.dtype)} ->")


def argmax(w):
    x = w.in_order("abc"[: w.rng.randint(1, 3)])
    along = w.rng.choice([x.axes[0], x.axes[-1], x.axes[-1]])
    kept, t, i = [axis for axis in x.axes if axis != along], x.dtype, w.rng.choice(["i32", "i64"])
    lowest = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000"}[t]
    outs = w.filled(kept, t, w.rng.choice([lowest, lowest, lowest, "0.0"])), w.filled(kept, i, "0")
    body = f"""{{
      ^body(%x: {t}, %best: {t}, %place: {i}):
      %index = linalg.index {x.axes.index(along)} : index
      %here = arith.index_cast %index : index to {i}
      %larger = arith.maximumf %x, %best : {t}
      %wins = arith.cmpf ogt, %x, %best : {t}
      %chosen = arith.select %wins, %here, %place : {i}
      linalg.yield %larger, %chosen : {t}, {i}
    }} ->"""
    head = f"{w.head(x.axes, [x], outs)} ins({typed(w, x)}) outs({typed(w, *outs)})"
    return w.define_all(outs, f"{head} {body}", brackets="()")[w.rng.randint(0, 1) :]


def fft(w):
    stage = w.rng.randint(1, 4)
    w.sizes |= {"n": w.rng.choice([16, 1024]), "h": 2 ** (stage - 1)}
    axes = "abcn"[w.rng.randint(0, 3) :]
    parts = [w.in_order(axes, "f32") for _ in "ri"]
    factors = [w.in_order("h", "f32") for _ in "ri"][: w.rng.choice([0, 2, 2]) if axes[1:] else 2]
    names = ", ".join([f"%i{stage}", *(x.name for x in factors)])
    types = ", ".join(["index", *map(w.type, factors)])
    return w.define_all(
        parts, f"iree_linalg_ext.fft ins({names} : {types}) outs({typed(w, *parts)}) :"
    )


def winograd(w):
    tiles = w.rng.choice([2, 10])
    w.sizes |= {"t": 8, "u": tiles, "h": 6 * tiles + 2, "o": 6 * tiles, "w": 3}
    w.sizes |= {"a": w.rng.choice([1, 2]), "c": w.rng.choice([3, 128]), "f": 64}
    kind, source, result, key = w.rng.choice(
        [
            ("input", "ahhc", "ttauuc", "image_dimensions([1, 2])"),
            ("output", "ttauuc", "aooc", "image_dimensions([1, 2])"),
            ("filter", "wwcf", "ttcf", "kernel_dimensions([0, 1])"),
        ]
    )
    x = w.in_order(source)
    out = w.empty(result, x.dtype)
    head = f"iree_linalg_ext.winograd.{kind}_transform output_tile_size(6) kernel_size(3) {key}"
    return [w.define(out, f"{head} ins({typed(w, x)}) outs({typed(w, out)}) -> {w.type(out)}")]


def pack(w):
    rng = w.rng
    tiles = [rng.choice([2, 8, 16, 128]), rng.choice([1, 4, 16])]
    w.sizes |= {
        "a": rng.choice([256, 1000]),
        "b": rng.choice([48, 1024]),
        "s": tiles[0],
        "t": tiles[1],
    }
    w.sizes |= {"c": -(-w.sizes["a"] // tiles[0]), "d": w.sizes["b"] // tiles[1]}
    layout = f"inner_dims_pos = [0, 1] inner_tiles = {tiles}"
    name, source, result = rng.choice([("pack", "ab", "cdst"), ("unpack", "cdst", "ab")])
    x = w.in_order(source)
    if rng.random() < 0.4:
        x = w.generic([x, w.argument(w.some(source))], source, "f32")
    out = w.empty(result, x.dtype)
    padding = f"padding_value(%zero_{x.dtype} : {x.dtype})" * (name == "pack")
    types = f"{w.type(x)} -> {w.type(out)}"
    text = f"linalg.{name} {x.name} {padding} {layout} into {out.name} : {types}"
    return [maybe_mapped(w, w.define(out, text))]


def pad(w):
    w.sizes |= {"a": w.rng.choice([6, 62]), "b": w.rng.choice([1, 30, 254])}
    w.sizes |= {"c": w.sizes["a"] + 2, "d": w.sizes["b"] + 2}
    x = w.in_order("ab")
    out = w.new("cd", x.dtype)
    body = f"{{\n^body(%r: index, %s: index):\ntensor.yield %zero_{x.dtype} : {x.dtype}\n}}"
    text = f"tensor.pad {x.name} low[1, 1] high[1, 1] {body} : {w.type(x)} to {w.type(out)}"
    return [maybe_consumed(w, w.define(out, text))]


def products(w):
    """Large matmuls of one input, which suit ukernels, data tiling and horizontal fusion."""
    rng = w.rng
    w.sizes |= {axis: rng.choice([*BIG, *BIG, w.size()]) for axis in "bcd"}
    w.sizes["b"] = rng.choice(["?", w.sizes["b"], w.sizes["b"]])
    rows = "ab"[rng.random() < 0.7 :]
    x = w.in_order(rows + "d")
    weights = [w.argument("cd", x.dtype) for _ in range(rng.choice([1, 1, 1, 2, 3, 5]))]
    return [maybe_mapped(w, w.generic([x, each], rows + "c", "f32")) for each in weights]


def attention(w):
    """With several loops for the head, the keys or the values."""
    rng = w.rng
    w.sizes |= {"m": rng.choice([1, 4, 48, 512]), "k": rng.choice([16, 32, 77, 256])}
    w.sizes |= {axis: rng.choice([16, 20, 64, 128]) for axis in "hv"}
    w.sizes |= {axis: rng.choice([2, 3, 4]) for axis in "guj"}
    head, values, keys = (pair[rng.randint(0, 1) :] for pair in ("gh", "uv", "jk"))
    q = w.in_order("am" + head)
    k, v = (w.in_order(f"a{keys}{last}", q.dtype) for last in (head, values))
    out, loops = w.empty("am" + values, q.dtype), ", ".join(f"am{values}{head}{keys}")
    maps = (
        f"affine_map<({loops}) -> ({', '.join(x)})>" for x in (q.axes, k.axes, v.axes, (), out.axes)
    )
    ins = typed(w, q, k, v).replace(" : ", ", %zero_f32 : ") + ", f32"
    head = f"iree_linalg_ext.attention <{{indexing_maps = [{', '.join(maps)}]}}> ins({ins})"
    body = f"{{\n^body(%score: f32):\n{YIELD} %score : f32\n}}"
    return [w.define(out, f"{head} outs({typed(w, out)}) {body} -> {w.type(out)}")]


KINDS = (gather, scatter, sort, topk, argmax, fft, winograd, pack, pad, products, attention)


def random_kernel(rng, name, kind):
    writer = Writer(rng)
    return writer.function(name, kind(writer))
