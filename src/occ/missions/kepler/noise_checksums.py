"""The checksums of a noise store's records. They are part of the store's format 2.

A record is cut into blocks of 512 bytes, so that a sum over a range of periods can read and check
what it needs, and skip the rest. A block's checksum is a weighted sum of its 32-bit words, plus a
number made from the star's ID. Any change to one word alters it. It guards against accidents, not
forgery, and takes the place of a CRC because it runs as fast as memory delivers the records.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from occ import kernels
from occ.support.types import Integers, Mask

Records = NDArray[np.void]
Checksums = NDArray[np.uint32]

_BLOCK_BYTES = 512
_BLOCK_WORDS = _BLOCK_BYTES // 4
# Odd weights lose no bit of a word, and unequal ones see words that change places.
_WORD_WEIGHTS = np.arange(1, 2 * _BLOCK_WORDS, 2, dtype=np.uint32) * np.uint32(0x9E3779B1)
_STAR_WEIGHT = np.uint64(0x9E3779B97F4A7C15)


def blocks_holding(spans: Iterable[tuple[int, int]]) -> Integers:
    """The blocks that hold some (start, stop) spans of a record's bytes."""
    blocks: set[int] = set()
    for start, stop in spans:
        blocks.update(range(start // _BLOCK_BYTES, (stop - 1) // _BLOCK_BYTES + 1))
    return np.array(sorted(blocks), np.intp)


def spans_of(blocks: Integers, record_size: int) -> Integers:
    """The (start, stop) bytes of each unbroken run of these blocks, shape (run, 2)."""
    chosen = blocks.tolist()
    firsts = [block for block in chosen if block - 1 not in chosen]
    ends = [block + 1 for block in chosen if block + 1 not in chosen]
    spans: Integers = np.minimum(np.column_stack([firsts, ends]) * _BLOCK_BYTES, record_size)
    return spans


def block_sums(
    records: Records, blocks: Integers, backend: kernels.Backend = "compiled"
) -> Checksums:
    """The part of each checksum that comes from the record, shape (record, block)."""
    kernel = kernels.load("completeness", backend)
    sums: Checksums = kernel.block_sums(_words(records), blocks, _WORD_WEIGHTS)
    return sums


def star_sums(kepids: Integers) -> Checksums:
    """The part that comes from the star, shape (record, 1)."""
    return (kepids[:, None].astype(np.uint64) * _STAR_WEIGHT >> 32).astype(np.uint32)


def has_zeroed_block(records: Records, blocks: Integers, backend: kernels.Backend) -> Mask:
    """Whether any of these blocks of each record is all zeros."""
    zeroed = np.zeros(len(records), bool)
    # Zeros sum to zero, but so does one other block in four billion.
    for row, column in zip(*np.nonzero(block_sums(records, blocks, backend) == 0), strict=True):
        start = blocks[column] * _BLOCK_WORDS
        zeroed[row] |= not _words(records)[row, start : start + _BLOCK_WORDS].any()
    return zeroed


def _words(records: Records) -> NDArray[np.uint32]:
    return records.view(np.uint32).reshape(len(records), records.itemsize // 4)
