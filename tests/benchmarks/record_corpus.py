"""Record the installed compiler's decisions as tests/corpus/decisions.jsonl."""

import json
from pathlib import Path
from random import Random

from cases import draw, in_parallel

import iree_explorer as ix

CORPUS = Path(__file__).parents[1] / "corpus"
EACH_FAMILY = 50


def kept_cases():
    for line in (CORPUS / "kept.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            target, *words = line.split()
            flags = [word for word in words if word.startswith("--")]
            yield ix.parse(" ".join(word for word in words if word not in flags)), target, flags


def record(op, target, flags):
    result = ix.compile(op, target, flags, config_only=True)
    assert result.status in ("ok", "error", "crash"), result
    kernels = [[k.translation_info, *sorted(k.lowering_configs)] for k in result.kernels]
    entry = {"problem": str(op), "target": target, "flags": flags}
    return json.dumps(entry | {"kernels": kernels if result.ok else None})


def main():
    rng = Random(0)
    presets = [(), (), *ix.PRESETS.values()]
    drawn = [(op, target, rng.choice(presets)) for op, target in draw(EACH_FAMILY, "corpus")]
    lines = in_parallel(record, [*kept_cases(), *drawn])
    (CORPUS / "decisions.jsonl").write_text("\n".join(lines) + "\n")
    print(f"{len(lines)} decisions recorded")


if __name__ == "__main__":
    main()
