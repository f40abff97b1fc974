"""The one field of a JPEG XL codestream header that imagecodecs does not report."""

MAX_HEADER_BYTES = 16384
ALPHA, SPOT_COLOUR, COLOUR_FILTER_ARRAY = 0, 2, 5  # extra channel types

# The four (offset, bit count) choices of each variable-length integer, from ISO/IEC 18181-1.
Distribution = tuple[tuple[int, int], ...]
IMAGE_SIZE = ((1, 9), (1, 13), (1, 18), (1, 30))
PREVIEW_SIZE = ((1, 6), (65, 8), (321, 10), (1345, 12))
PREVIEW_SIZE_DIV_8 = ((16, 0), (32, 0), (1, 5), (33, 9))
ANIMATION_FIELDS = (
    ((100, 0), (1000, 0), (1, 10), (1, 30)),
    ((1, 0), (1001, 0), (1, 8), (1, 10)),
    ((0, 0), (0, 3), (0, 16), (0, 32)),
)
BIT_DEPTH = ((8, 0), (10, 0), (12, 0), (1, 6))  # floats have other offsets, at the same widths
CHANNEL_COUNT = ((0, 0), (1, 0), (2, 4), (1, 12))
CHANNEL_TYPE = ((0, 0), (1, 0), (2, 4), (18, 6))
DIMENSION_SHIFT = ((0, 0), (3, 0), (4, 0), (1, 3))
NAME_LENGTH = ((0, 0), (0, 4), (16, 5), (48, 10))
FILTER_CHANNEL = ((1, 0), (0, 2), (3, 4), (19, 8))


class _BitReader:
    def __init__(self, data: bytes) -> None:
        self._bits = int.from_bytes(data, "little")

    def read_bits(self, count: int) -> int:
        value = self._bits & ((1 << count) - 1)
        self._bits >>= count
        return value

    def read_integer(self, distribution: Distribution) -> int:
        offset, bit_count = distribution[self.read_bits(2)]
        return offset + self.read_bits(bit_count)

    def skip_size(self, plain: Distribution, divided_by_8: Distribution | None = None) -> None:
        is_divided = self.read_bits(1)
        for is_width in (False, True):
            if is_width and self.read_bits(3):  # an aspect ratio replaces the width
                break
            if is_divided and not divided_by_8:
                self.read_bits(5)
            else:
                self.read_integer(divided_by_8 if is_divided and divided_by_8 else plain)

    def skip_bit_depth(self) -> None:
        is_float = self.read_bits(1)
        self.read_integer(BIT_DEPTH)
        self.read_bits(4 * is_float)


def has_premultiplied_alpha(codestream: bytes) -> bool:
    """Return whether the first alpha channel of `codestream` is associated."""
    reader = _BitReader(codestream[2:MAX_HEADER_BYTES])
    reader.skip_size(IMAGE_SIZE)
    if reader.read_bits(1):  # all fields have their defaults
        return False
    if reader.read_bits(1):  # orientation, intrinsic size, preview and animation follow
        reader.read_bits(3)
        if reader.read_bits(1):
            reader.skip_size(IMAGE_SIZE)
        if reader.read_bits(1):
            reader.skip_size(PREVIEW_SIZE, PREVIEW_SIZE_DIV_8)
        if reader.read_bits(1):
            for distribution in ANIMATION_FIELDS:
                reader.read_integer(distribution)
            reader.read_bits(1)
    reader.skip_bit_depth()
    reader.read_bits(1)
    for _ in range(reader.read_integer(CHANNEL_COUNT)):
        if reader.read_bits(1):  # the default channel is unassociated alpha
            return False
        channel_type = reader.read_integer(CHANNEL_TYPE)
        reader.skip_bit_depth()
        reader.read_integer(DIMENSION_SHIFT)
        reader.read_bits(8 * reader.read_integer(NAME_LENGTH))
        if channel_type == ALPHA:
            return bool(reader.read_bits(1))
        if channel_type == SPOT_COLOUR:
            reader.read_bits(64)
        elif channel_type == COLOUR_FILTER_ARRAY:
            reader.read_integer(FILTER_CHANNEL)
    return False
