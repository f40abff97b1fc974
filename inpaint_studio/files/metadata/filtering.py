"""The metadata filter of an export, and its notes on what the output lacks.

Embedded images are always removed, because they show the unrepaired photo. With `strip_location`,
only the fields in `allowlists` are kept.
"""

import re
from dataclasses import dataclass, field, replace

from inpaint_studio.files.metadata import allowlists, embedded_images, exif, ifd, photoshop, xmp
from inpaint_studio.files.metadata.content import DEPTH_MAP, THUMBNAIL
from inpaint_studio.files.metadata.ifd import Directory, Entries, Entry, Layout

MAX_LISTED_FIELDS = 12
MAX_NAME_LENGTH = 60
IPTC_PREVIEW_DATASETS = {(2, 200), (2, 201), (2, 202), (8, 10)}
IPTC_NAMES = {
    (2, 5): "title",
    (2, 25): "keywords",
    (2, 90): "city",
    (2, 92): "sublocation",
    (2, 95): "state",
    (2, 100): "country code",
    (2, 101): "country",
    (2, 105): "headline",
    (2, 120): "caption",
}
# These patterns are searched in a node's namespace followed by its local name.
XMP_THUMBNAILS = re.compile(r"xap/1\.0/(Thumbnails|PageInfo)$|/g/img/")
XMP_DEPTH_MAPS = re.compile(r"google\.com/photos/(dd/|1\.0/depthmap)")
XMP_IMAGE_REFERENCES = re.compile(
    r"hdr-gain-map|HDRGainMap"
    r"|google\.com/photos/(dd/|1\.0/(image|depthmap|container|camera/(Motion|MicroVideo)))"
)


def format_name(name: str) -> str:
    """Return a field name from a file as short, printable text."""
    return "".join(c if c.isprintable() else "?" for c in name[:MAX_NAME_LENGTH])


def format_list(names: list[str]) -> str:
    hidden_count = len(names) - MAX_LISTED_FIELDS
    listed = ", ".join(map(format_name, names[:MAX_LISTED_FIELDS]))
    return f"{listed} and {hidden_count} more" if hidden_count > 0 else listed


@dataclass
class MetadataFilter:
    strip_location: bool
    dropped_content: list[str] = field(default_factory=list)
    location_fields: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)  # notes that exclude deliberate removals

    def record_removal(self, content: str) -> None:
        """Record that `content` was removed because the edit invalidates it."""
        if content not in self.dropped_content:
            self.dropped_content.append(content)

    def record_loss(self, content: str) -> None:
        """Record that the output lacks `content`, which only the original then holds."""
        if content not in self.dropped_content:
            self.dropped_content.append(content)
            self.losses.append(f"Left out: {content}.")

    def record_degradation(self, note: str) -> None:
        self.notes.append(note)
        self.losses.append(note)

    def format_notes(self) -> list[str]:
        notes = []
        if self.dropped_content:
            notes.append(f"Left out: {', '.join(self.dropped_content)}.")
        if self.location_fields:
            names = list(dict.fromkeys(self.location_fields))
            notes.append(f"Removed as possible location data: {format_list(names)}.")
        return notes + self.notes

    def accept_field(self, name: str, value: bytes, is_allowlisted: bool = False) -> bool:
        """Return whether the output may keep the field, and record the cause if not."""
        if embedded_images.contains_image(value):
            self.record_removal(THUMBNAIL)
            return False
        if self.strip_location and not is_allowlisted:
            self.location_fields.append(name)
            return False
        return True

    def accept_text(self, keyword: str, text: str) -> bool:
        is_allowlisted = keyword.lower() in allowlists.TEXT_KEYWORDS
        return self.accept_field(f"text {keyword}", text.encode(), is_allowlisted)

    def filter_exif(self, block: bytes) -> bytes:
        filtered = exif.erase_images(block)
        if filtered != block:
            self.record_removal(THUMBNAIL)
        if self.strip_location:  # serializing again also discards all unreferenced bytes
            entries = self.filter_entries(exif.read_entries(filtered))
            return exif.serialize_entries(entries, Layout.from_header(block).byte_order)
        return filtered

    def filter_entries(self, entries: Entries) -> Entries:
        """Filter the entries of a TIFF or EXIF directory, and of its descendants."""
        container_filters = {
            ifd.XMP: self.filter_xmp,
            ifd.IPTC: self.filter_iptc,
            ifd.PHOTOSHOP: self.filter_photoshop,
        }
        kept = {}
        for tag, entry in entries.items():
            if tag in container_filters:
                if (value := container_filters[tag](entry.value)) != entry.value:
                    entry = Entry(ifd.UNDEFINED if tag == ifd.IPTC else ifd.BYTE, value)
            elif tag == ifd.MAKER_NOTE and not self.strip_location:
                if (value := embedded_images.erase_images(entry.value)) != entry.value:
                    self.record_removal(THUMBNAIL)
                    entry = replace(entry, value=value)
            elif tag != ifd.ICC and not self.accept_field(
                f"EXIF {exif.get_tag_name(tag)}", entry.value, tag in allowlists.TIFF_TAGS
            ):
                continue
            if entry.children:
                children = Directory(self.filter_entries(entry.children.entries))
                entry = replace(entry, children=children)
            if entry.value:
                kept[tag] = entry
        return kept

    def filter_xmp(self, packet: bytes) -> bytes:
        if not packet:
            return packet
        document = xmp.parse_packet(packet)
        if document is None:
            if not self.strip_location and embedded_images.contains_image(packet):
                self.record_loss("a malformed XMP packet that holds an image")
                return b""
            return packet if self.accept_field("a malformed XMP packet", packet) else b""
        if self.strip_location:
            xmp.remove_annotations(document)
        if xmp.remove_nodes(document, self._reject_xmp_node) or self.strip_location:
            return xmp.serialize_packet(document) if document.documentElement else b""
        return packet

    def _reject_xmp_node(self, node: xmp.Node) -> bool:
        uri = xmp.get_uri(node)
        value = xmp.get_text(node).encode()
        if XMP_THUMBNAILS.search(uri):
            self.record_removal(THUMBNAIL)
            return True
        if XMP_DEPTH_MAPS.search(uri):
            self.record_loss(DEPTH_MAP)
        elif XMP_IMAGE_REFERENCES.search(uri) and node.localName == "Data":
            self.record_removal(THUMBNAIL)
        if XMP_IMAGE_REFERENCES.search(uri):
            return True
        is_allowlisted = bool(re.fullmatch(allowlists.XMP_URI_PATTERN, uri))
        return not self.accept_field(f"XMP {node.nodeName}", value, is_allowlisted)

    def filter_iptc(self, block: bytes) -> bytes:
        kept = []
        for key, dataset in photoshop.split_iptc(block):
            name = IPTC_NAMES.get(key, f"{key[0]}:{key[1]}") if key else "trailing data"
            is_allowlisted = key in allowlists.IPTC_DATASETS or not any(dataset)
            if key in IPTC_PREVIEW_DATASETS:
                self.record_removal(THUMBNAIL)
            elif self.accept_field(f"IPTC {name}", dataset, is_allowlisted):
                kept.append(dataset)
        return b"".join(kept)

    def filter_photoshop(self, block: bytes) -> bytes:
        container_filters = {
            photoshop.IPTC: self.filter_iptc,
            photoshop.EXIF: self.filter_exif,
            photoshop.EXIF_3: self.filter_exif,
            photoshop.XMP: self.filter_xmp,
        }
        kept = []
        for resource in photoshop.parse_resources(block):
            identifier = resource.identifier
            if identifier in photoshop.THUMBNAILS:
                self.record_removal(THUMBNAIL)
            elif identifier == photoshop.IPTC_DIGEST and self.strip_location:
                continue  # it would not match the filtered IPTC datasets
            elif identifier in container_filters:
                kept.append(resource._replace(data=container_filters[identifier](resource.data)))
            elif self.accept_field(
                f"Photoshop resource {identifier}",
                resource.data,
                identifier in allowlists.PHOTOSHOP_RESOURCES,
            ):
                kept.append(resource)
        return photoshop.serialize_resources(kept)
