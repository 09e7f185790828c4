"""Building XML, for the two course systems."""

from xml.etree.ElementTree import Element, indent, tostring


def element(tag: str, /, *content: Element | str, **attributes: str) -> Element:
    """An element that holds either text or other elements."""
    made = Element(tag, attributes)
    made.text = "".join(piece for piece in content if isinstance(piece, str))
    made.extend(piece for piece in content if not isinstance(piece, str))
    return made


def document(root: Element) -> bytes:
    indent(root)
    return tostring(root, encoding="UTF-8", xml_declaration=True)
