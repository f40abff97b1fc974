"""The item tables of HEIF and AVIF files, parsed into a form that can be edited and written."""

from dataclasses import dataclass, replace
from io import BytesIO
from typing import NamedTuple

from inpaint_studio.core.errors import InputError
from inpaint_studio.files.decoded_image import TRUNCATED_FILE_MESSAGE, select_present
from inpaint_studio.files.formats.isobmff import Box, parse_boxes, serialize_boxes
from inpaint_studio.files.metadata import content, exif

TRANSFORM_PROPERTY_TYPES = (b"clap", b"irot", b"imir")
ESSENTIAL_PROPERTY_TYPES = (*TRANSFORM_PROPERTY_TYPES, b"av1C", b"hvcC", b"a1op", b"lsel")
IMAGE_ITEM_TYPES = (b"av01", b"hvc1", b"grid", b"iovl", b"iden", b"jpeg")
ESSENTIAL_FLAG = 0x8000
MAX_ITEM_COUNT = 0xFFFF
MAX_SHARED_EXTENT_BYTES = 64 << 20
MAX_REFERENCE_DEPTH = 3
CREDENTIALS_UUID = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")  # C2PA
XMP_CONTENT_TYPE = b"application/rdf+xml"


@dataclass
class Item:
    item_type: bytes
    data: bytes = b""
    properties: tuple[Box, ...] = ()
    description: bytes = b"\0"  # the name, and the content type of a `mime` item
    is_truncated: bool = False

    def get_property(self, prefix: bytes) -> bytes:
        """Return the payload of the first property whose type and payload start with `prefix`."""
        return next((data for key, data in self.properties if (key + data).startswith(prefix)), b"")


class Reference(NamedTuple):
    reference_type: bytes
    source_id: int
    target_ids: tuple[int, ...]


@dataclass
class Container:
    primary_id: int
    items: dict[int, Item]
    references: list[Reference]
    top_level_types: frozenset[bytes] = frozenset()
    has_credentials: bool = False

    @property
    def primary_item(self) -> Item:
        return self.items[self.primary_id]

    def add_item(self, item: Item) -> int:
        item_id = max(self.items, default=0) + 1
        if item_id > MAX_ITEM_COUNT:
            raise InputError(f"it has more than {MAX_ITEM_COUNT} items")
        self.items[item_id] = item
        return item_id

    def find_targets(self, reference_type: bytes, source_id: int) -> list[int]:
        key = reference_type, source_id
        return [i for reference in self.references if reference[:2] == key for i in reference[2]]

    def find_sources(self, reference_type: bytes, target_id: int) -> list[int]:
        return [
            reference.source_id
            for reference in self.references
            if reference.reference_type == reference_type and target_id in reference.target_ids
        ]

    def find_coded_item(self) -> Item:
        """Return the primary item, or its first tile if it is a derived image."""
        return self.items[next(iter(self.find_targets(b"dimg", self.primary_id)), self.primary_id)]

    def read_metadata_item(self, item_type: bytes, content_type: bytes = b"") -> bytes:
        """Return the data of a matching item that describes the primary item, or no item."""
        linked_ids = {item.source_id for item in self.references if item.reference_type == b"cdsc"}
        unlinked_ids = [item_id for item_id in self.items if item_id not in linked_ids]
        for item_id in self.find_sources(b"cdsc", self.primary_id) + unlinked_ids:
            item = self.items[item_id]
            if item.item_type == item_type and content_type in item.description:
                return item.data
        return b""

    def read_exif(self) -> bytes:
        data = self.read_metadata_item(b"Exif")
        header_offset = 4 + int.from_bytes(data[:4])
        return exif.strip_prefix(data) or exif.strip_prefix(data[header_offset:])

    def read_xmp(self) -> bytes:
        return self.read_metadata_item(b"mime", XMP_CONTENT_TYPE)

    def list_lost_content(self) -> tuple[str, ...]:
        """Describe the content other than the primary image, its alpha, previews and metadata."""
        dependent_ids = {self.primary_id}
        for reference_type, source_id, target_ids in self.references:
            if reference_type in (b"thmb", b"auxl"):
                dependent_ids.add(source_id)
            elif reference_type == b"dimg":
                dependent_ids.update(target_ids)
        auxiliary_types = [item.get_property(b"auxC") for item in self.items.values()]
        map_types = [name for name in auxiliary_types if name and not _is_alpha_type(name)]
        has_other_images = any(
            item.item_type in IMAGE_ITEM_TYPES and item_id not in dependent_ids
            for item_id, item in self.items.items()
        )
        has_vendor_items = any(
            item.item_type in (b"uri ", b"mime") and XMP_CONTENT_TYPE not in item.description
            for item in self.items.values()
        )
        has_tone_map = any(item.item_type == b"tmap" for item in self.items.values())
        return select_present(
            {
                content.OTHER_FRAMES: has_other_images or b"moov" in self.top_level_types,
                content.GAIN_MAP: has_tone_map or any(b"gainmap" in name for name in map_types),
                "the depth map or mattes": any(b"gainmap" not in name for name in map_types),
                content.VIDEO: b"mpvd" in self.top_level_types,
                content.VENDOR_DATA: has_vendor_items or b"sefd" in self.top_level_types,
            }
        )

    def list_removed_content(self) -> tuple[str, ...]:
        has_thumbnail = any(item.reference_type == b"thmb" for item in self.references)
        return select_present(
            {content.THUMBNAIL: has_thumbnail, content.CREDENTIALS: self.has_credentials}
        )

    def extract_primary_image(self) -> Container:
        """Return only the primary image and its alpha, with a separate item for each use of a tile.

        Decoders reject shared tiles, and fail or crash on faults in items that are not needed.
        """
        result = Container(1, {}, [])

        def copy_image(item_id: int, depth: int) -> int:
            if depth > MAX_REFERENCE_DEPTH:
                raise InputError("its item references form a cycle")
            if self.items[item_id].is_truncated:
                raise InputError(TRUNCATED_FILE_MESSAGE)
            new_id = result.add_item(replace(self.items[item_id]))
            tile_ids = [copy_image(i, depth + 1) for i in self.find_targets(b"dimg", item_id)]
            if tile_ids:
                result.references.append(Reference(b"dimg", new_id, tuple(tile_ids)))
            for source_id in self.find_sources(b"auxl", item_id):
                if _is_alpha_type(self.items[source_id].get_property(b"auxC")):
                    alpha_id = copy_image(source_id, depth + 1)
                    result.references.append(Reference(b"auxl", alpha_id, (new_id,)))
                    if source_id in self.find_targets(b"prem", item_id):
                        result.references.append(Reference(b"prem", new_id, (alpha_id,)))
            return new_id

        copy_image(self.primary_id, 0)
        return result


def _is_alpha_type(auxiliary_type: bytes) -> bool:
    return b"auxiliary:alpha" in auxiliary_type or b"auxid:1\0" in auxiliary_type


class _Reader(BytesIO):
    def read_integer(self, byte_count: int) -> int:
        data = self.read(byte_count)
        if len(data) < byte_count:
            raise InputError("its item tables are truncated")
        return int.from_bytes(data)


def parse_container(data: bytes) -> Container | None:
    """Return the items of the file `data`, or None if it has no primary item."""
    boxes = dict(parse_boxes(data, ignore_trailer=True))
    if b"meta" not in boxes and b"moov" not in boxes and b"mini" not in boxes:
        raise InputError(TRUNCATED_FILE_MESSAGE)
    tables = dict(parse_boxes(boxes.get(b"meta", b"")[4:]))
    if b"pitm" not in tables:
        return None
    items = _parse_item_info(tables[b"iinf"])
    _attach_data(items, tables[b"iloc"], data, tables.get(b"idat", b""))
    _attach_properties(items, tables[b"iprp"])
    references = [
        reference
        for reference in _parse_references(tables.get(b"iref", bytes(4)))
        if {reference.source_id, *reference.target_ids} <= items.keys()
    ]
    primary_id = int.from_bytes(tables[b"pitm"][4:])
    if primary_id not in items:
        raise InputError(f"its primary item {primary_id} is missing")
    has_credentials = boxes.get(b"uuid", b"").startswith(CREDENTIALS_UUID)
    return Container(primary_id, items, references, frozenset(boxes), has_credentials)


def _parse_item_info(payload: bytes) -> dict[int, Item]:
    items = {}
    for _, entry in parse_boxes(payload[8 if payload[0] else 6 :]):
        id_end = 8 if entry[0] > 2 else 6
        item = Item(entry[id_end + 2 : id_end + 6], description=entry[id_end + 6 :])
        items[int.from_bytes(entry[4:id_end])] = item
    return items


def _attach_data(items: dict[int, Item], payload: bytes, data: bytes, inline_data: bytes) -> None:
    version = payload[0]
    offset_size, length_size = divmod(payload[4], 16)
    base_size, index_size = divmod(payload[5], 16)
    id_size = 4 if version > 1 else 2
    reader = _Reader(payload[6:])
    remaining_bytes = len(data) + MAX_SHARED_EXTENT_BYTES
    for _ in range(reader.read_integer(id_size)):
        item_id = reader.read_integer(id_size)
        source = inline_data if version and reader.read_integer(2) & 15 else data
        reader.read_integer(2)  # the data reference index
        base_offset = reader.read_integer(base_size)
        extents = []
        for _ in range(reader.read_integer(2)):
            reader.read_integer(index_size if version else 0)
            start = base_offset + reader.read_integer(offset_size)
            length = reader.read_integer(length_size)
            if start + length > len(source) and item_id in items:
                items[item_id].is_truncated = True
            extents.append(source[start : start + length])
            remaining_bytes -= len(extents[-1]) + 1
            if remaining_bytes < 0:
                raise InputError("its items overlap")
        if item_id in items:
            items[item_id].data = b"".join(extents)


def _attach_properties(items: dict[int, Item], payload: bytes) -> None:
    boxes = parse_boxes(payload)
    properties = dict(enumerate(parse_boxes(dict(boxes)[b"ipco"]), 1))
    for table in (table for box_type, table in boxes if box_type == b"ipma"):
        index_size = 2 if table[3] & 1 else 1
        index_mask = (1 << (8 * index_size - 1)) - 1
        reader = _Reader(table[4:])
        for _ in range(reader.read_integer(4)):
            item_id = reader.read_integer(4 if table[0] else 2)
            count = reader.read_integer(1)
            indices = [reader.read_integer(index_size) & index_mask for _ in range(count)]
            if item_id in items:
                items[item_id].properties += tuple(
                    properties[i] for i in indices if i in properties
                )


def _parse_references(payload: bytes) -> list[Reference]:
    id_size = 4 if payload[0] else 2
    references = []
    for reference_type, entry in parse_boxes(payload[4:]):
        reader = _Reader(entry)
        source_id = reader.read_integer(id_size)
        target_ids = tuple(reader.read_integer(id_size) for _ in range(reader.read_integer(2)))
        references.append(Reference(reference_type, source_id, target_ids))
    return references


def serialize_container(container: Container, file_type: bytes) -> bytes:
    """Return a file with the items of `container`. `file_type` is the `ftyp` payload."""
    items = sorted(container.items.items())
    property_indices: dict[Box, int] = {}
    associations = b"\0\0\0\1" + len(items).to_bytes(4)
    item_info = bytes(4) + len(items).to_bytes(2)
    for item_id, item in items:
        entry = b"\2\0\0\0" + item_id.to_bytes(2) + bytes(2) + item.item_type + item.description
        item_info += serialize_boxes((b"infe", entry))
        associations += item_id.to_bytes(2) + len(item.properties).to_bytes(1)
        for box in item.properties:
            index = property_indices.setdefault(box, len(property_indices) + 1)
            associations += (
                index | ESSENTIAL_FLAG * (box[0] in ESSENTIAL_PROPERTY_TYPES)
            ).to_bytes(2)
    references = [
        (reference_type, b"".join(i.to_bytes(2) for i in (source_id, len(target_ids), *target_ids)))
        for reference_type, source_id, target_ids in container.references
    ]
    property_tables = (b"ipco", serialize_boxes(*property_indices)), (b"ipma", associations)

    def serialize_header(data_offset: int) -> bytes:
        locations = bytes(4) + b"\x44\0" + len(items).to_bytes(2)
        for item_id, item in items:
            extent = data_offset.to_bytes(4) + len(item.data).to_bytes(4)
            locations += item_id.to_bytes(2) + b"\0\0\0\1" + extent
            data_offset += len(item.data)
        tables = serialize_boxes(
            (b"hdlr", bytes(8) + b"pict" + bytes(13)),
            (b"pitm", bytes(4) + container.primary_id.to_bytes(2)),
            (b"iloc", locations),
            (b"iinf", item_info),
            *[(b"iref", bytes(4) + serialize_boxes(*references))] * bool(references),
            (b"iprp", serialize_boxes(*property_tables)),
        )
        return serialize_boxes((b"ftyp", file_type), (b"meta", bytes(4) + tables))

    media_data = serialize_boxes((b"mdat", b"".join(item.data for _, item in items)))
    return serialize_header(len(serialize_header(0)) + 8) + media_data
