"""A chart as a group of Word's own shapes (DrawingML), which stays sharp and whose text can be edited."""

from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

from doserule.core.errors import printable
from doserule.render.document import Chart
from doserule.render.shapes import Area, Box, Dot, Label, Line, Shape, text_width

_GROUP = "http://schemas.microsoft.com/office/word/2010/wordprocessingGroup"
_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    f'xmlns:wpg="{_GROUP}" '
    'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape"'
)
_UNITS_IN_A_POINT = 12700
_NO_FILL = "<a:noFill/>"
_ALIGNMENTS = {"start": ("left", 0), "middle": ("center", 0.5), "end": ("right", 1)}


def drawing(chart: Chart, numbers: Iterator[int]) -> str:
    """The XML of one inline drawing. Each shape of a file needs a number of its own."""
    size = f'cx="{_units(chart.width)}" cy="{_units(chart.height)}"'
    # Readers take a group's size from its shapes, so an unseen box spans it.
    shapes = [Box(0, 0, chart.width, chart.height), *chart.shapes]
    return (
        f'<w:drawing {_NAMESPACES}><wp:inline distT="0" distB="0" distL="0" distR="0"><wp:extent {size}/>'
        f'<wp:docPr id="{next(numbers)}" name="Chart" descr={quoteattr(printable(chart.description))}/>'
        f'<a:graphic><a:graphicData uri="{_GROUP}"><wpg:wgp><wpg:cNvGrpSpPr/><wpg:grpSpPr>'
        f'<a:xfrm><a:off x="0" y="0"/><a:ext {size}/><a:chOff x="0" y="0"/><a:chExt {size}/></a:xfrm>'
        f"</wpg:grpSpPr>{''.join(_shape(shape, next(numbers), chart.width) for shape in shapes)}"
        "</wpg:wgp></a:graphicData></a:graphic></wp:inline></w:drawing>"
    )


def _shape(shape: Shape, number: int, chart_width: float) -> str:
    text = ""
    match shape:
        case Box():
            look = _preset("rect", shape.x, shape.y, shape.width, shape.height) + _paint(shape)
        case Dot():
            left, top, across = shape.x - shape.radius, shape.y - shape.radius, 2 * shape.radius
            look = _preset("ellipse", left, top, across, across) + _paint(shape)
        case Line():
            look = _path(shape) + _NO_FILL + _outline(shape.colour, shape.thickness, shape.dashed)
        case Area():
            look = _path(shape) + _fill(shape.fill, shape.opacity) + _outline(None)
        case Label():
            look, text = _text_frame(shape, chart_width) + _NO_FILL + _outline(None), _text(shape)
    return (
        f'<wps:wsp><wps:cNvPr id="{number}" name="{type(shape).__name__}"/><wps:cNvSpPr/>'
        f"<wps:spPr>{look}</wps:spPr>{text}"
        '<wps:bodyPr lIns="0" tIns="0" rIns="0" bIns="0" anchor="ctr"><a:noAutofit/></wps:bodyPr></wps:wsp>'
    )


def _units(points: float) -> int:
    return round(points * _UNITS_IN_A_POINT)


def _place(x: float, y: float, width: float, height: float) -> str:
    corner, size = f'x="{_units(x)}" y="{_units(y)}"', f'cx="{_units(width)}" cy="{_units(height)}"'
    return f"<a:xfrm><a:off {corner}/><a:ext {size}/></a:xfrm>"


def _preset(name: str, x: float, y: float, width: float, height: float) -> str:
    return f'{_place(x, y, width, height)}<a:prstGeom prst="{name}"><a:avLst/></a:prstGeom>'


def _path(shape: Line | Area) -> str:
    xs, ys = zip(*shape.points, strict=True)
    left, top = min(xs), min(ys)
    width, height = max(max(xs) - left, 0.01), max(max(ys) - top, 0.01)
    first, *others = (f'<a:pt x="{_units(x - left)}" y="{_units(y - top)}"/>' for x, y in shape.points)
    steps = f"<a:moveTo>{first}</a:moveTo>" + "".join(f"<a:lnTo>{point}</a:lnTo>" for point in others)
    if isinstance(shape, Area):
        steps += "<a:close/>"
    return (
        f"{_place(left, top, width, height)}<a:custGeom><a:avLst/><a:gdLst/><a:ahLst/><a:cxnLst/>"
        '<a:rect l="0" t="0" r="r" b="b"/>'
        f'<a:pathLst><a:path w="{_units(width)}" h="{_units(height)}">{steps}</a:path></a:pathLst>'
        "</a:custGeom>"
    )


def _paint(shape: Box | Dot) -> str:
    return _fill(shape.fill) + _outline(shape.outline, shape.thickness)


def _fill(colour: str | None, opacity: float = 1) -> str:
    if colour is None:
        return _NO_FILL
    alpha = f'<a:alpha val="{round(100_000 * opacity)}"/>' if opacity < 1 else ""
    return f'<a:solidFill><a:srgbClr val="{colour}">{alpha}</a:srgbClr></a:solidFill>'


def _outline(colour: str | None, thickness: float = 0, dashed: bool = False) -> str:
    dashes = '<a:prstDash val="dash"/>' if dashed else ""
    return f'<a:ln w="{_units(thickness)}">{_fill(colour)}{dashes}<a:round/></a:ln>'


def _text_frame(label: Label, chart_width: float) -> str:
    """Roomy, so that the text never wraps, but within the chart."""
    share = _ALIGNMENTS[label.anchor][1]
    width = 1.15 * text_width(printable(label.text), label.size) + label.size
    if share > 0:
        width = min(width, label.x / share)
    if share < 1:
        width = min(width, (chart_width - label.x) / (1 - share))
    height = 1.3 * label.size
    return _preset("rect", label.x - share * width, max(label.y - height / 2, 0), max(width, 1), height)


def _text(label: Label) -> str:
    size = f'<w:sz w:val="{round(2 * label.size)}"/>'
    weight = "<w:b/>" if label.bold else ""
    return (
        "<wps:txbx><w:txbxContent><w:p><w:pPr>"
        '<w:spacing w:before="0" w:after="0" w:line="240" w:lineRule="auto"/>'
        f'<w:jc w:val="{_ALIGNMENTS[label.anchor][0]}"/><w:rPr>{size}</w:rPr></w:pPr>'
        f'<w:r><w:rPr>{weight}<w:color w:val="{label.colour}"/>{size}</w:rPr>'
        f'<w:t xml:space="preserve">{escape(printable(label.text))}</w:t></w:r></w:p>'
        "</w:txbxContent></wps:txbx>"
    )
