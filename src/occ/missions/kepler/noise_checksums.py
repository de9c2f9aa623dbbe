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
WORD_WEIGHTS = np.arange(1, 2 * _BLOCK_WORDS, 2, dtype=np.uint32) * np.uint32(0x9E3779B1)
_STAR_WEIGHT = np.uint64(0x9E3779B97F4A7C15)


def blocks_holding(spans: Iterable[tuple[int, int]]) -> Integers:
    """The blocks that hold some (start, stop) spans of a record's bytes."""
    blocks: set[int] = set()
    for start, stop in spans:
        blocks.update(range(start // _BLOCK_BYTES, (stop - 1) // _BLOCK_BYTES + 1))
    return np.array(sorted(blocks), np.intp)


def block_sums(records: Records, rows: Integers, blocks: Integers) -> Checksums:
    """The part of each checksum that comes from the record, shape (row, block)."""
    kernel = kernels.load("completeness", "compiled")
    sums: Checksums = kernel.block_sums(words_of(records), rows, blocks, WORD_WEIGHTS)
    return sums


def star_sums(kepids: Integers) -> Checksums:
    """The part that comes from the star, shape (record, 1)."""
    return (kepids[:, None].astype(np.uint64) * _STAR_WEIGHT >> 32).astype(np.uint32)


def has_zeroed_block(records: Records, rows: Integers, blocks: Integers, sums: Checksums) -> Mask:
    """Whether any of these blocks, whose ``block_sums`` are given, is all zeros in each row."""
    zeroed = np.zeros(len(rows), bool)
    # Zeros sum to zero, but so does one other block in four billion.
    for index, column in np.argwhere(sums == 0):
        start = blocks[column] * _BLOCK_WORDS
        zeroed[index] |= not words_of(records)[rows[index], start : start + _BLOCK_WORDS].any()
    return zeroed


def words_of(records: Records) -> NDArray[np.uint32]:
    """The records as 32-bit words, shape (record, word)."""
    return records.view(np.uint32).reshape(len(records), records.itemsize // 4)
