"""XML from users, which may declare no entities."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from phonotact.errors import FormatError, quoted


def root_of(text: str, *names: str) -> Element:
    """The root element, which must have one of these names."""
    try:
        root: Element = fromstring(text.lstrip())
    except ParseError as error:
        raise FormatError(f"this is not valid XML: {error.msg}", line=error.position[0]) from None
    except (DefusedXmlException, ValueError):
        raise FormatError("XML entities are not allowed") from None
    if root.tag not in names:
        raise FormatError(f"expected <{names[0]}>, found {quoted(root.tag)}")
    return root


def attribute(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise FormatError(f"a {quoted(element.tag)} element has no `{name}`")
    return value.strip()
