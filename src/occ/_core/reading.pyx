"""Reads scattered records from a file. It is no kernel, and so has no twin and only one build.

A memory map can take twice as long, in page faults. A loop in Python would have threads fight for
the GIL at every record.
"""

from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t

import os


cdef extern from *:
    """
    #ifdef _WIN32
    #include <io.h>
    #include <stdio.h>
    #define read_at(file, target, size, start) \
        (_lseeki64(file, start, SEEK_SET) < 0 ? -1 : _read(file, target, (unsigned)(size)))
    #else
    #include <unistd.h>
    #define read_at pread
    #endif
    """
    Py_ssize_t read_at(int file, void* target, size_t size, int64_t start) nogil


cdef int read_fully(
    int file, unsigned char* target, Py_ssize_t size, int64_t start
) except -1 nogil:
    cdef Py_ssize_t done = 0, count
    cdef int failure
    while done < size:
        count = read_at(file, target + done, size - done, start + done)
        if count > 0:
            done += count
        elif count == 0:
            raise EOFError
        elif errno != EINTR:
            failure = errno
            with gil:
                raise OSError(failure, os.strerror(failure))
    return 0


def read_rows(
    int file, const Py_ssize_t[:] rows, const Py_ssize_t[:, :] spans, unsigned char[:, ::1] out
):
    """Fill some (start, stop) spans of each row of `out` from that row of an open file.

    Raises EOFError if the file is too short.
    """
    cdef int64_t width = out.shape[1]
    cdef Py_ssize_t i, span, start, stop
    with nogil:
        for i in range(rows.shape[0]):
            for span in range(spans.shape[0]):
                start, stop = spans[span, 0], spans[span, 1]
                read_fully(file, &out[i, start], stop - start, rows[i] * width + start)
