"""Replacing blocks in a baseline JPEG's Huffman-coded scan (ITU-T T.81, annexes C and F).

The scan is read into tokens, and written again with tables that are optimal for them. Unchanged
blocks are never expanded to coefficients, which makes this several times faster than libjpeg.

A token holds a symbol in bits 0 to 7, the index of its output table in bits 8 and 9, and the bits
that follow the symbol's code from bit 16 on.
"""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inpaint_studio.core.arrays import Indices
from inpaint_studio.core.parallel import kernel
from inpaint_studio.files.formats.jpeg_segments import (
    BASELINE_FRAME_MARKERS,
    COMPONENT_IDS,
    DHT,
    DQT,
    DRI,
    SOS,
    Segment,
    get_frame,
)

MAX_CODE_BITS = 16
MAX_DC_BITS = 11
MAX_BLOCK_BYTES = 320  # bounds what reading one block can consume
MAX_BLOCK_TOKEN_COUNT = 65
END_OF_BLOCK, ZERO_RUN = 0x00, 0xF0  # AC symbols
RESERVED_SYMBOL = 256  # takes the code of only ones, which JPEG forbids
# The flat index of each coefficient of a block, in the order in which they are stored.
ZIGZAG_INDICES = np.array(
    sorted(range(64), key=lambda i: (i // 8 + i % 8, i if (i // 8 + i % 8) % 2 else -i))
)


@dataclass(frozen=True, eq=False)
class BlockPatch:
    """New quantized coefficients for some blocks of one component."""

    rows: Indices
    columns: Indices
    coefficients: Indices  # (n, 8, 8)


@dataclass(frozen=True, eq=False)
class BaselineScan:
    """A JPEG whose components are interleaved in a single sequential Huffman scan."""

    segments: Sequence[Segment]
    sampling_factors: Indices  # (vertical, horizontal) of each component
    quantization_tables: Indices  # (8, 8) for each component
    decoding_tables: Indices  # DC and AC for each component; see `_parse_huffman_tables`

    @classmethod
    def parse_segments(cls, segments: Sequence[Segment]) -> BaselineScan | None:
        """Return None for any other kind of JPEG, or if it relies on tables that it lacks."""
        frame = get_frame(segments)
        scan = segments[-1]
        if (
            frame.marker not in BASELINE_FRAME_MARKERS
            or [segment for segment in segments if segment.marker == SOS] != [scan]
            or scan.payload[1:-3:2] != frame.payload[COMPONENT_IDS]
        ):
            return None
        factors = np.array([divmod(value, 16) for value in frame.payload[7::3]])[:, ::-1]
        quantization_tables = _parse_quantization_tables(_join_payloads(segments, DQT))
        huffman_tables = _parse_huffman_tables(_join_payloads(segments, DHT))
        keys = [key for value in scan.payload[2:-3:2] for key in (value >> 4, 16 | value & 15)]
        if not set(keys) <= huffman_tables.keys():
            return None
        return cls(
            segments,
            factors if len(factors) > 1 else np.ones_like(factors),
            np.array([quantization_tables[key] for key in frame.payload[8::3]]),
            np.array([huffman_tables[key] for key in keys]),
        )

    def replace_blocks(self, patches: Sequence[BlockPatch]) -> list[Segment] | None:
        """Return the segments with each component's patch applied, or None for a corrupt scan."""
        payload = get_frame(self.segments).payload
        shape = np.array([int.from_bytes(payload[1:3]), int.from_bytes(payload[3:5])])
        # A unit (MCU) holds each component's blocks of one area of the image.
        unit_shape = -(-shape // (8 * self.sampling_factors.max(axis=0)))
        block_counts = self.sampling_factors.prod(axis=1)
        unit_components = np.arange(len(patches)).repeat(block_counts)
        block_count = int(unit_shape.prod()) * len(unit_components)
        patch_indices = np.concatenate(
            [
                (patch.rows // height * unit_shape[1] + patch.columns // width) * block_counts.sum()
                + (offset + patch.rows % height * width + patch.columns % width)
                for patch, (height, width), offset in zip(
                    patches,
                    self.sampling_factors,
                    block_counts.cumsum() - block_counts,
                    strict=True,
                )
            ]
        )
        order = patch_indices.argsort()
        coefficients = np.concatenate([patch.coefficients.reshape(-1, 64) for patch in patches])
        restart_unit_count = int.from_bytes(_join_payloads(self.segments, DRI)[-2:])
        interval_block_count = restart_unit_count * len(unit_components) or block_count
        scan = self.segments[-1]
        intervals = re.split(rb"\xff[\xd0-\xd7]", scan.scan_data)
        intervals = [interval.replace(b"\xff\0", b"\xff") for interval in intervals]
        if len(intervals) * interval_block_count < block_count:
            return None
        data = np.frombuffer(b"".join([*intervals, bytes(MAX_BLOCK_BYTES)]), np.uint8)
        max_token_count = min(8 * len(data), MAX_BLOCK_TOKEN_COUNT * block_count)
        tokens = np.empty(max_token_count + MAX_BLOCK_TOKEN_COUNT * len(order), np.uint32)
        symbol_counts = np.zeros(4 * 256, np.int64)
        token_count = _read_tokens(
            data,
            np.cumsum([0, *map(len, intervals)]),
            interval_block_count,
            block_count,
            unit_components,
            self.decoding_tables,
            np.append(patch_indices[order], -1),
            coefficients[order].take(ZIGZAG_INDICES, axis=1),
            np.zeros((2, len(patches)), np.int64),
            tokens,
            symbol_counts,
        )
        if token_count < 0:
            return None
        huffman_tables, scan_data = _encode_tokens(tokens[:token_count], symbol_counts)
        header = bytearray(scan.payload)
        header[2:-3:2] = b"\0" + b"\x11" * (len(patches) - 1)  # the first has its own tables
        return [
            *(segment for segment in self.segments if segment.marker not in (DHT, DRI, SOS)),
            Segment(DHT, huffman_tables),
            replace(scan, payload=bytes(header), scan_data=scan_data),
        ]


def _join_payloads(segments: Sequence[Segment], marker: int) -> bytes:
    return b"".join(segment.payload for segment in segments if segment.marker == marker)


def _parse_quantization_tables(payload: bytes) -> dict[int, Indices]:
    tables: dict[int, Indices] = {}
    while payload:
        is_wide, key = divmod(payload[0], 16)
        values = np.frombuffer(payload, ">u2" if is_wide else np.uint8, 64, offset=1)
        tables[key] = values[ZIGZAG_INDICES.argsort()].reshape(8, 8).astype(np.int32)
        payload = payload[1 + values.nbytes :]
    return tables


def _parse_huffman_tables(payload: bytes) -> dict[int, Indices]:
    """Return tables that map the next 16 bits to (code length << 8 | symbol), or to 0."""
    tables: dict[int, Indices] = {}
    while len(payload) > MAX_CODE_BITS:
        lengths = np.arange(1, MAX_CODE_BITS + 1).repeat(list(payload[1:17]))
        symbols = np.frombuffer(payload, np.uint8, len(lengths), offset=17)
        entries = (lengths << 8 | symbols).repeat(1 << (MAX_CODE_BITS - lengths))[: 1 << 16]
        tables[payload[0]] = np.pad(entries.astype(np.uint16), (0, (1 << 16) - len(entries)))
        payload = payload[17 + len(lengths) :]
    return tables


def _encode_tokens(tokens: Indices, symbol_counts: Indices) -> tuple[bytes, bytes]:
    """Return the payload of a DHT segment, and the scan data that is coded with its tables."""
    codes = np.zeros((len(symbol_counts), 2), np.int64)  # the value and the length
    payload = b""
    for table_index, counts in enumerate(symbol_counts.reshape(-1, 256)):
        if not counts.any():
            continue
        lengths = _compute_code_lengths(counts)
        symbols = sorted(lengths, key=lambda symbol: (lengths[symbol], symbol))[:-1]
        prefix = 0  # the next code, padded to `MAX_CODE_BITS`
        for symbol in symbols:
            padding = MAX_CODE_BITS - lengths[symbol]
            codes[table_index << 8 | symbol] = prefix >> padding, lengths[symbol]
            prefix += 1 << padding
        length_counts = np.bincount([lengths[s] for s in symbols], minlength=MAX_CODE_BITS + 1)
        table_id, is_ac = divmod(table_index, 2)
        payload += bytes([is_ac << 4 | table_id, *length_counts[1:], *symbols])
    output = np.empty(4 * len(tokens) + 8, np.uint8)
    byte_count = _write_tokens(tokens, codes, output)
    return payload, output[:byte_count].tobytes().replace(b"\xff", b"\xff\0")


def _compute_code_lengths(counts: Indices) -> dict[int, int]:
    """Return Huffman code lengths by symbol. `counts` are halved until no code is too long."""
    heap = [(0, [RESERVED_SYMBOL]), *((int(counts[s]), [int(s)]) for s in np.flatnonzero(counts))]
    lengths = {symbols[0]: 0 for _, symbols in heap}
    heapq.heapify(heap)
    while len(heap) > 1:
        first, second = heapq.heappop(heap), heapq.heappop(heap)
        for symbol in first[1] + second[1]:
            lengths[symbol] += 1
        heapq.heappush(heap, (first[0] + second[0], first[1] + second[1]))
    is_valid = max(lengths.values()) <= MAX_CODE_BITS
    return lengths if is_valid else _compute_code_lengths((counts + 1) // 2)


@kernel
def _create_token(table_index: int, zero_count: np.int64, value: np.int64) -> np.int64:
    size = 0
    while value >> size > 0 or -value >> size > 0:
        size += 1
    bits = value if value > 0 else value + (1 << size) - 1
    return bits << 16 | table_index << 8 | zero_count << 4 | size


@kernel
def _read_tokens(
    data: Indices,
    interval_offsets: Indices,
    interval_block_count: int,
    block_count: int,
    unit_components: Indices,
    decoding_tables: Indices,
    patch_indices: Indices,
    patch_coefficients: Indices,
    dc_values: Indices,
    tokens: Indices,
    symbol_counts: Indices,
) -> int:
    """Write `tokens` and `symbol_counts`, and return the token count, or -1 if `data` is corrupt.

    The blocks at the ascending `patch_indices`, which end in -1, get `patch_coefficients`.
    `dc_values` is zeroed space for each component's last DC value, as read and as written.
    """
    token_count = patch = offset = end_offset = buffer = bit_count = np.int64(0)
    for block in range(block_count):
        if block % interval_block_count == 0:
            offset = interval_offsets[block // interval_block_count]
            end_offset = interval_offsets[block // interval_block_count + 1]
            bit_count = np.int64(0)
            for component in range(dc_values.shape[1]):
                dc_values[0, component] = 0
        component = unit_components[block % len(unit_components)]
        dc_table = 2 * (component > 0)
        first_token = token_count
        position = 0
        while position < 64:
            if bit_count < 32:
                for _ in range(4):
                    buffer = buffer << 8 | data[np.uintp(offset)]
                    offset += 1
                bit_count += 32
            prefix = buffer >> (bit_count - MAX_CODE_BITS) & 0xFFFF
            entry = decoding_tables[np.uintp(2 * component + (position > 0)), np.uintp(prefix)]
            symbol = entry & 0xFF
            size = symbol & 15
            bit_count -= (entry >> 8) + size
            bits = buffer >> bit_count & (1 << size) - 1
            if not entry or (position == 0 and symbol > MAX_DC_BITS):
                return -1
            tokens[np.uintp(token_count)] = bits << 16 | (dc_table + 1) << 8 | symbol
            token_count += 1
            if position == 0:
                is_negative = size and not bits >> (size - 1)
                dc_values[0, component] += bits + 1 - (1 << size) if is_negative else bits
            elif not size and symbol != ZERO_RUN:
                break
            position += (symbol >> 4) + 1
        if position > 64 or 8 * offset - bit_count > 8 * end_offset:
            return -1
        dc_value = dc_values[0, component]
        if block == patch_indices[patch]:
            dc_value = patch_coefficients[patch, 0]
            token_count = first_token + 1
            zero_count = np.int64(0)
            for position in range(1, 64):
                value = np.int64(patch_coefficients[patch, position])
                if not value:
                    zero_count += 1
                    continue
                for _ in range(zero_count >> 4):
                    tokens[token_count] = (dc_table + 1) << 8 | ZERO_RUN
                    token_count += 1
                tokens[token_count] = _create_token(dc_table + 1, zero_count & 15, value)
                token_count += 1
                zero_count = np.int64(0)
            if zero_count:
                tokens[token_count] = (dc_table + 1) << 8 | END_OF_BLOCK
                token_count += 1
            patch += 1
        difference = dc_value - dc_values[1, component]
        if not -(1 << MAX_DC_BITS) < difference < 1 << MAX_DC_BITS:
            return -1
        tokens[first_token] = _create_token(dc_table, np.int64(0), difference)
        dc_values[1, component] = dc_value
        for index in range(first_token, token_count):
            symbol_counts[tokens[np.uintp(index)] & 0x3FF] += 1
    return int(token_count)


@kernel
def _write_tokens(tokens: Indices, codes: Indices, output: Indices) -> int:
    """Write the bits of `tokens` to `output`, padded with ones, and return the byte count."""
    byte_count = buffer = bit_count = 0
    for token in tokens:
        index = np.uintp(token & 0x3FF)
        size = token & 15
        buffer = (buffer << codes[index, 1] | codes[index, 0]) << size | token >> 16
        bit_count += codes[index, 1] + size
        if bit_count >= 32:
            for _ in range(4):
                bit_count -= 8
                output[np.uintp(byte_count)] = buffer >> bit_count & 0xFF
                byte_count += 1
    buffer = buffer << 7 | 0x7F
    for shift in range(bit_count - 1, -1, -8):
        output[byte_count] = buffer >> shift & 0xFF
        byte_count += 1
    return byte_count
