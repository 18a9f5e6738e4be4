"""A tiling as SVG: the tensor with its tiles and padding, then one tile with its waves."""

from typing import NamedTuple

from iree_explorer.present.markup.blocks import Picture, Side
from iree_explorer.present.markup.template import Html, markup
from iree_explorer.support.words import counted

_WIDTH, _HEIGHT, _TOP = 156, 96, 16  # the room for each half
_LEFT, _RIGHT = 16, 204
_LETTER = 5.4  # its width, on average
_FINEST = 2.4  # closer lines would be a smear


def _box(rows: int, columns: int) -> tuple[float, float]:
    """True to shape, except that a long thin one is fattened until it can be seen."""
    aspect = min(max(columns / rows, 1 / 3), 3)
    width = min(_WIDTH, _HEIGHT * aspect)
    return width, width / aspect


def _rect(style: str, x: float, y: float, width: float, height: float) -> Html:
    place = t'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return markup(t'<rect class="{style}" {markup(place)}/>')


def _visible(count: int, length: float) -> range:
    step = 1
    while length * step / count < _FINEST:
        step *= 2
    return range(step, count, step)


def _lines(style: str, width: float, height: float, rows: int, columns: int) -> Html:
    """Where there are too many, every second, fourth or eighth is drawn, and so on."""
    across, down = _visible(rows, height), _visible(columns, width)
    path = [f"M0 {height * i / rows:.1f}h{width:.1f}" for i in across]
    path += [f"M{width * i / columns:.1f} 0v{height:.1f}" for i in down]
    return markup(t'<path class="{style}" d="{path}"/>')


class _Half(NamedTuple):
    box: tuple[float, float]
    rows: str
    columns: str
    body: list[Html]
    caption: list[str]


def _placed(half: _Half, left: int, bottom: float) -> Html:
    lines = enumerate(half.caption)
    texts = [markup(t'<text y="{bottom + 15 + 13 * i:.1f}">{line}</text>') for i, line in lines]
    middle = max(half.box[1], _LETTER * len(half.rows)) / 2
    turned = markup(t'text-anchor="middle" transform="translate(-5 {middle:.1f}) rotate(-90)"')
    return markup(
        t'<g transform="translate({left} {_TOP})">{half.body}{_rect("ix-edge", 0, 0, *half.box)}'
        t'<text y="-5">{half.columns}</text><text {turned}>{half.rows}</text>'
        t"{texts}</g>"
    )


def _tensor(picture: Picture) -> _Half:
    rows, columns = picture[:2]
    width, height = box = _box(rows.tile * rows.tiles, columns.tile * columns.tiles)
    real_width, real_height = _unpadded(columns, width), _unpadded(rows, height)
    first = max(width / columns.tiles, _FINEST), max(height / rows.tiles, _FINEST)
    body = [
        _rect("ix-whole", 0, 0, width, height),
        _rect("ix-first", 0, 0, *first),
        _rect("ix-padding", real_width, 0, width - real_width, height),
        _rect("ix-padding", 0, real_height, real_width, height - real_height),
        _lines("ix-fine", width, height, rows.tiles, columns.tiles),
    ]
    caption = [f"{picture.tensor}: {rows.tiles:,}×{columns.tiles:,} tiles"]
    if (real_width, real_height) != box:
        caption.append("hatched: past its edge")
    return _Half(
        box, f"{rows.name} {rows.size:,}", f"{columns.name} {columns.size:,}", body, caption
    )


def _unpadded(side: Side, length: float) -> float:
    """Any padding at all gets a visible strip."""
    padded = side.tile * side.tiles
    return length if padded == side.size else min(length * side.size / padded, length - _FINEST)


def _tile(picture: Picture) -> _Half:
    rows, columns = picture[:2]
    width, height = box = _box(rows.tile, columns.tile)
    pieces = [max(1, side.tile // side.piece) for side in (rows, columns)]
    across, down = width / columns.waves, height / rows.waves
    body = [
        _rect(f"ix-wave{(i + j) % 2}", j * across, i * down, across, down)
        for i in range(rows.waves)
        for j in range(columns.waves)
    ]
    body.append(_lines("ix-fine", width, height, *pieces))
    body.append(_lines("ix-bold", width, height, rows.waves, columns.waves))
    waves = rows.waves * columns.waves
    split = f"{rows.waves}×{columns.waves} waves" if waves > 1 else counted(waves, "wave")
    caption = [f"tile: {split}"]
    if picture.piece:
        caption.append(f"cell: {picture.piece}, {rows.piece}×{columns.piece}")
    return _Half(box, f"{rows.tile:,}", f"{columns.tile:,}", body, caption)


def to_svg(picture: Picture) -> Html:
    hatch = Html(
        '<pattern id="ix-hatch" width="4" height="4" patternUnits="userSpaceOnUse"'
        ' patternTransform="rotate(45)"><rect width="2" height="4" fill="#d55e00"/></pattern>'
    )
    left, right = _tensor(picture), _tile(picture)
    bottom = max(left.box[1], right.box[1])
    height = _TOP + max(bottom + 32, _LETTER * len(left.rows))
    return markup(
        t'<svg class="ix-picture" style="color:{picture.colour}" role="img"'
        t' aria-label="The tiling" viewBox="0 0 {_RIGHT + _WIDTH + 2} {height:.0f}">'
        t"{hatch}{_placed(left, _LEFT, bottom)}{_placed(right, _RIGHT, bottom)}</svg>"
    )
