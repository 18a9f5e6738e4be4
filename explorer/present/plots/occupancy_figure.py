"""A kernel's occupancy as each of its resources varies."""

from typing import Any

from iree_explorer.model.occupancy import Curve
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome
from iree_explorer.present.markup.palette import GREY, SOURCES, nth_colour
from iree_explorer.present.plots.figure import Figure, Trace, room_for_legend
from iree_explorer.present.plots.style import axis, frame, titled
from iree_explorer.targets.hardware import WAVES_PER_SIMD
lazy from iree_explorer.toolchain.dumps import CompiledKernel

_GAP = 0.04


def draw_occupancy(
    prediction: Outcome, kernel: Kernel, compiled: CompiledKernel | None = None
) -> Figure:
    curves, step = kernel.occupancy_curves, kernel.next_step
    own = [curve.kernel for curve in curves]
    marks: list[tuple[str, list[Any], int | None, dict[str, Any]]] = [
        ("this kernel, estimated", own, kernel.waves_per_simd, {"color": nth_colour(0)})
    ]
    if step:
        shed = (step.registers, step.lds_bytes, 0)
        values = [x - less if less else None for x, less in zip(own, shed)]
        marks.append((str(step), values, step.waves_per_simd, {"color": GREY, "symbol": "star"}))
    if compiled:
        ring = {"color": SOURCES["compiled"], "symbol": "circle-open", "line": {"width": 2.5}}
        values = [compiled.vgprs, compiled.lds_bytes, own[2]]
        marks.append(("compiled", values, compiled.waves_per_simd, ring | {"size": 17}))

    layout = frame(300, "occupancy")
    layout["margin"] |= {"l": 48}
    layout["yaxis"] = axis("waves per SIMD", range=[0, WAVES_PER_SIMD + 0.5], dtick=1)
    data: list[Trace] = []
    listed: set[str] = set()
    for index, curve in enumerate(curves):
        suffix, width = str(index + 1) if index else "", (1 + _GAP) / len(curves)
        most = curve.values[-1]
        layout[f"xaxis{suffix}"] = axis(
            f"{curve.resource}, {curve.unit}",
            domain=[index * width, min(1, (index + 1) * width - _GAP)],
            range=[-0.04 * most, 1.04 * most],
            dtick=most // (2 if most > 9999 else 4),
            tickformat=",d",
            tickangle=0,
        )
        own_traces = [_curve(curve)]
        for name, values, waves, marker in marks:
            if values[index] is not None:
                point = {"x": [values[index]], "y": [waves], "marker": {"size": 11} | marker}
                hover = {"hovertemplate": f"{name}<br>%{{x:,}}: %{{y}} waves<extra></extra>"}
                named = {"name": name, "legendgroup": name, "showlegend": name not in listed}
                own_traces.append(point | hover | named | {"mode": "markers"})
                listed.add(name)
        data += [trace | {"xaxis": f"x{suffix}"} for trace in own_traces]
    layout |= room_for_legend(layout, data)
    heading = f"Occupancy of {kernel.name} on {prediction.target}"
    return Figure(
        data, layout, titled(heading, [prediction.setup], f"{prediction.op}."), least_width=480
    )


def _curve(curve: Curve) -> Trace:
    return {
        "x": curve.values,
        "y": [point.waves_per_simd for point in curve.occupancies],
        "text": [point.limiter for point in curve.occupancies],
        "mode": "lines",
        "line": {"shape": "vh", "color": nth_colour(0), "width": 1.8},
        "showlegend": False,
        "hovertemplate": "%{x:,}: %{y} waves (limiter: %{text})<extra></extra>",
    }
