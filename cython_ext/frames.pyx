"""Turns binary frames (COBS around a counter, floats and a CRC-32) into rows of numbers."""

cimport numpy as cnp
from libc.math cimport NAN, isfinite
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memchr, memcpy
from marks cimport GAP_MARK, REBOOT_MARK

import numpy as np

cnp.import_array()

cdef enum:
    COUNTER_BYTES = 2
    CRC_BYTES = 4
    MOST_VALUES = 60  # so that a frame is one COBS block
    LONGEST_FRAME = 1 + COUNTER_BYTES + 4 * MOST_VALUES + CRC_BYTES

cdef uint32_t CRC_TABLE[256]


cdef void fill_crc_table() noexcept:
    cdef uint32_t byte, crc
    for byte in range(256):
        crc = byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0xEDB88320U if crc & 1 else 0U)
        CRC_TABLE[byte] = crc


fill_crc_table()


cdef uint32_t crc32(const uint8_t* data, Py_ssize_t length) noexcept:
    cdef uint32_t crc = 0xFFFFFFFFU
    cdef Py_ssize_t i
    for i in range(length):
        crc = CRC_TABLE[(crc ^ data[i]) & 0xFF] ^ (crc >> 8)
    return ~crc


cdef uint32_t little_endian(const uint8_t* p) noexcept:
    return p[0] | <uint32_t>p[1] << 8 | <uint32_t>p[2] << 16 | <uint32_t>p[3] << 24


cdef int unstuff(const uint8_t* frame, Py_ssize_t length, uint8_t* payload) noexcept:
    """Undo COBS, and return how many values the frame holds: 0 if it is damaged."""
    cdef Py_ssize_t zero = frame[0], checked = length - 1 - CRC_BYTES
    if not checked > COUNTER_BYTES or length > LONGEST_FRAME or (checked - COUNTER_BYTES) % 4:
        return 0
    memcpy(payload, frame + 1, length - 1)
    while zero < length:  # each code byte stands for a zero, and points at the next
        payload[zero - 1] = 0
        zero += frame[zero]
    if zero > length or crc32(payload, checked) != little_endian(payload + checked):
        return 0
    return <int>(checked - COUNTER_BYTES) // 4


cdef double read_float(const uint8_t* p) noexcept:
    cdef uint32_t bits = little_endian(p)
    cdef float value
    memcpy(&value, &bits, 4)
    return value if isfinite(value) else NAN


cdef class FrameScanner:
    """Collects the samples in a stream of frames. The first sound frame sets their `width`."""

    cdef readonly long long frames, used
    cdef readonly int width
    cdef bytes unfinished
    cdef uint16_t expected

    def __cinit__(self):
        self.unfinished = b""

    def feed(self, bytes data not None):
        """The values (N, width) and marks (N,) of the frames that end in `data`."""
        data = self.unfinished + data
        cdef const uint8_t* start = data
        cdef const uint8_t* end = start + len(data)
        cdef const uint8_t* stop
        cdef uint8_t payload[LONGEST_FRAME]
        cdef cnp.ndarray values = np.empty(len(data) // 4)
        cdef cnp.ndarray marks = np.empty(len(data) // 4, np.uint8)
        cdef double* value = <double*>values.data
        cdef Py_ssize_t count = 0
        cdef int i, width
        while (stop := <const uint8_t*>memchr(start, 0, end - start)) != NULL:
            self.frames += stop > start
            width = unstuff(start, stop - start, payload)
            start = stop + 1
            self.width = self.width or width
            if width and width == self.width:
                for i in range(width):
                    value[count * width + i] = read_float(payload + COUNTER_BYTES + 4 * i)
                (<uint8_t*>marks.data)[count] = self.follow(payload[0] | payload[1] << 8)
                count += 1
        self.unfinished = start[: min(end - start, LONGEST_FRAME + 1)]
        return values[: count * self.width].reshape(count, self.width), marks[:count]

    def cut(self):
        """Drop the frame that has not ended."""
        self.frames += len(self.unfinished) > 0
        self.unfinished = b""

    cdef uint8_t follow(self, uint16_t counter) noexcept:
        cdef bint in_step = counter == self.expected or self.used == 0
        self.expected = counter + 1
        self.used += 1
        return 0 if in_step else GAP_MARK if counter else REBOOT_MARK
