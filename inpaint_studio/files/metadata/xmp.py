"""Parsing, editing, merging and splitting XMP packets."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from html import escape
from xml.dom import XMLNS_NAMESPACE, minidom
from xml.parsers.expat import ExpatError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
}
ORIENTATION_URI = NAMESPACES["tiff"] + "Orientation"
EXTENSION_URI = NAMESPACES["xmpNote"] + "HasExtendedXMP"
EXTENSION_REFERENCE_BYTES = 512  # an upper bound for the serialized HasExtendedXMP description
INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Node = minidom.Element | minidom.Attr


def convert_to_utf8(packet: bytes) -> bytes:
    """Return `packet` as UTF-8. Like JSON, XMP starts with ASCII in UTF-8, UTF-16 or UTF-32."""
    encoding = json.detect_encoding(packet)
    if encoding.startswith("utf-8") or not packet.strip(b"\0"):
        return packet
    text = packet.decode(encoding, "replace")
    return re.sub(r"\A<\?xml\s[^>]*>", "", text).encode()


def parse_packet(packet: bytes) -> minidom.Document | None:
    """Return the document, or None if `packet` is not well-formed XML."""
    packet = convert_to_utf8(packet)
    try:
        return minidom.parseString(packet[: packet.rfind(b">") + 1].lstrip(b"\0 \t\r\n"))
    except ExpatError, LookupError, ValueError:
        return None


def serialize_packet(document: minidom.Document) -> bytes:
    return "".join(node.toxml() for node in document.childNodes).encode()


def get_uri(node: Node) -> str:
    """Return the node's namespace followed by its local name."""
    return f"{node.namespaceURI or ''}{node.localName}"


def get_text(node: Node) -> str:
    """Return an attribute's value, or the text directly inside an element."""
    if isinstance(node, minidom.Attr):
        return node.value
    return "".join(child.data for child in node.childNodes if isinstance(child, minidom.Text))


def set_text(node: Node, text: str) -> None:
    """Replace an attribute's value, or the content of an element."""
    if isinstance(node, minidom.Attr):
        node.value = text
    elif node.ownerDocument:
        for child in list(node.childNodes):
            node.removeChild(child)
        node.appendChild(node.ownerDocument.createTextNode(text))


def walk_nodes(parent: minidom.Document | minidom.Element) -> Iterator[Node]:
    """Yield every element and attribute below `parent`."""
    pending = _list_children(parent)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, minidom.Element):
            pending += _list_children(node)


def remove_nodes(document: minidom.Document, predicate: Callable[[Node], bool]) -> list[Node]:
    """Remove and return the outermost elements and attributes that satisfy `predicate`."""
    removed: list[Node] = []
    pending: list[minidom.Document | minidom.Element] = [document]
    while pending:
        parent = pending.pop()
        for node in _list_children(parent):
            if predicate(node):
                _detach_node(node)
                removed.append(node)
            elif isinstance(node, minidom.Element):
                pending.append(node)
    return removed


def remove_annotations(document: minidom.Document) -> None:
    """Remove comments and `rdf:about` values, which are text outside any property."""
    parents: list[minidom.Document | minidom.Element] = [document]
    parents += document.getElementsByTagName("*")
    for parent in parents:
        for child in list(parent.childNodes):
            if isinstance(child, minidom.Comment):
                parent.removeChild(child)
    for description in document.getElementsByTagNameNS(RDF, "Description"):
        if about := description.getAttributeNodeNS(RDF, "about"):
            about.value = ""


def remove_orientation(packet: bytes) -> bytes:
    document = parse_packet(packet)
    if document and remove_nodes(document, lambda node: get_uri(node) == ORIENTATION_URI):
        return serialize_packet(document)
    return packet


def create_packet(name: str, container: str, text: str) -> bytes:
    """Return a packet with the property `name`. `container` is "Alt", "Seq" or "" for none."""
    value = escape(INVALID_XML_CHARACTERS.sub("", text), quote=False)
    if container:
        language = ' xml:lang="x-default"' if container == "Alt" else ""
        value = f"<rdf:{container}><rdf:li{language}>{value}</rdf:li></rdf:{container}>"
    prefix = name.partition(":")[0]
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}">'
        f'<rdf:Description rdf:about="" xmlns:{prefix}="{NAMESPACES[prefix]}">'
        f"<{name}>{value}</{name}></rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def has_property(packet: bytes, name: str) -> bool:
    prefix, _, local_name = name.partition(":")
    document = parse_packet(packet)
    properties = _list_properties(document) if document else []
    return any(get_uri(node) == NAMESPACES[prefix] + local_name for node in properties)


def merge_packets(main_packet: bytes, added_packet: bytes) -> bytes | None:
    """Return one packet with the properties of both, or None if either is malformed."""
    if not main_packet:
        return added_packet
    main, added = map(parse_packet, (main_packet, added_packet))
    if not main or not added or not (roots := main.getElementsByTagNameNS(RDF, "RDF")):
        return None
    remove_nodes(main, lambda node: get_uri(node) == EXTENSION_URI)
    for description in _list_descriptions(added):
        copy = main.importNode(description, True)
        ancestor = description.parentNode
        while isinstance(ancestor, minidom.Element):
            for name, value in ancestor.attributes.items():
                if name.startswith("xmlns") and not copy.hasAttribute(name):
                    copy.setAttributeNS(XMLNS_NAMESPACE, name, value)
            ancestor = ancestor.parentNode
        roots[0].appendChild(copy)
    return serialize_packet(main)


def split_packet(packet: bytes, max_bytes: int) -> tuple[bytes, bytes]:
    """Return a main packet within `max_bytes`, and the extended XMP with its largest properties."""
    if len(packet) <= max_bytes:
        return packet, b""
    main, extension = parse_packet(packet), parse_packet(packet)
    if main and extension and extension.documentElement:
        pairs = list(zip(_list_properties(main), _list_properties(extension), strict=True))
        pairs.sort(key=lambda pair: _measure_node(pair[0]))
        excess_bytes = len(serialize_packet(main)) + EXTENSION_REFERENCE_BYTES - max_bytes
        if excess_bytes <= 0:  # only padding was in excess
            return serialize_packet(main), b""
        while pairs and excess_bytes > 0:
            node, _ = pairs.pop()
            excess_bytes -= _measure_node(node)
            _detach_node(node)
        if excess_bytes <= 0:
            for _, node in pairs:
                _detach_node(node)
            extended_packet = extension.documentElement.toxml().encode()
            main_packet = merge_packets(serialize_packet(main), _create_reference(extended_packet))
            if main_packet:
                return main_packet, extended_packet
    return _create_reference(packet), packet


def compute_guid(extended_packet: bytes) -> str:
    return hashlib.md5(extended_packet, usedforsecurity=False).hexdigest().upper()


def _create_reference(extended_packet: bytes) -> bytes:
    return create_packet("xmpNote:HasExtendedXMP", "", compute_guid(extended_packet))


def _list_children(parent: minidom.Document | minidom.Element) -> list[Node]:
    """Return the child elements, and the attributes other than namespace declarations."""
    nodes: list[Node] = [node for node in parent.childNodes if isinstance(node, minidom.Element)]
    if isinstance(parent, minidom.Element):
        nodes += [
            item for item in parent.attributes.values() if item.namespaceURI != XMLNS_NAMESPACE
        ]
    return nodes


def _list_descriptions(document: minidom.Document) -> list[minidom.Element]:
    roots = document.getElementsByTagNameNS(RDF, "RDF")
    return [node for root in roots for node in root.childNodes if isinstance(node, minidom.Element)]


def _list_properties(document: minidom.Document) -> list[Node]:
    nodes = (node for parent in _list_descriptions(document) for node in _list_children(parent))
    return [node for node in nodes if node.namespaceURI != RDF]


def _measure_node(node: Node) -> int:
    """Return a lower bound for the node's serialized size in bytes."""
    return len(
        (node.name + node.value if isinstance(node, minidom.Attr) else node.toxml()).encode()
    )


def _detach_node(node: Node) -> None:
    if isinstance(node, minidom.Element):
        if node.parentNode:
            node.parentNode.removeChild(node)
    elif node.ownerElement:
        node.ownerElement.removeAttribute(node.name)
