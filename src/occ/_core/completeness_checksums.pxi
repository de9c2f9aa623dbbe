# The sums by which damage to a noise store is seen.

def block_sums(
    const uint32_t[:, ::1] words, const Py_ssize_t[::1] blocks, const uint32_t[::1] weights
):
    cdef Py_ssize_t size = weights.shape[0], row, b, i, start
    cdef const uint32_t* block
    cdef uint32_t total
    result = np.empty((words.shape[0], blocks.shape[0]), dtype=np.uint32)
    cdef uint32_t[:, ::1] out = result
    with nogil:
        for row in range(words.shape[0]):
            for b in range(blocks.shape[0]):
                start = blocks[b] * size
                block, total = &words[row, start], 0
                for i in range(min(size, words.shape[1] - start)):
                    total += (block[i] ^ (block[i] >> 16)) * weights[i]
                out[row, b] = total
    return result
