/* Packs a sample into the binary frame that `rbfedge stream` and `rbfedge record` read.
 *
 * A frame is COBS around a 16-bit counter, the values as floats and a CRC-32, all little-endian,
 * and then a zero. C99 or C++, no heap and no tables. `float` must be IEEE 754 single precision.
 *
 *     uint8_t frame[RBF_FRAME_SIZE(2)];
 *     float values[2] = {u, y};
 *     uart_write(frame, rbf_frame_pack(frame, counter++, values, 2));
 */
#ifndef RBF_FRAME_H
#define RBF_FRAME_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RBF_FRAME_MAX_VALUES 60
#define RBF_FRAME_SIZE(count) (4 * (count) + 8)

static inline uint8_t *rbf_frame_put(uint8_t *out, uint32_t word, int bytes) {
    for (; bytes > 0; bytes--, word >>= 8) *out++ = (uint8_t)word;
    return out;
}

static inline uint32_t rbf_frame_crc(const uint8_t *data, const uint8_t *end) {
    uint32_t crc = UINT32_MAX;
    while (data < end) {
        crc ^= *data++;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? UINT32_C(0xEDB88320) : 0);
    }
    return ~crc;
}

/* Fills `frame`, which has room for RBF_FRAME_SIZE(count) bytes, and returns that size.
 * Returns 0 unless `count` is from 1 to RBF_FRAME_MAX_VALUES. */
static inline size_t rbf_frame_pack(uint8_t *frame, uint16_t counter, const float *values,
                                    size_t count) {
    if (count < 1 || count > RBF_FRAME_MAX_VALUES) return 0;
    uint8_t *end = rbf_frame_put(frame + 1, counter, 2);
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        end = rbf_frame_put(end, bits, 4);
    }
    end = rbf_frame_put(end, rbf_frame_crc(frame + 1, end), 4);
    *end = 0;

    /* COBS: the first byte, and each zero but the last, becomes the distance to the next zero. */
    for (uint8_t *code = frame, *p = frame + 1; p <= end; p++) {
        if (*p == 0) {
            *code = (uint8_t)(p - code);
            code = p;
        }
    }
    return RBF_FRAME_SIZE(count);
}

#endif
