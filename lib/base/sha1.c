/* sha1.c: SHA-1, as FIPS 180-4 defines it. */

#include "base/sha1.h"

#include <stdint.h>
#include <string.h>

enum { BLOCK_SIZE = 64, LENGTH_SIZE = 8 };

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static uint32_t mix(unsigned step, uint32_t b, uint32_t c, uint32_t d)
{
    if (step < 20) {
        return ((b & c) | (~b & d)) + 0x5a827999;
    }
    if (step >= 40 && step < 60) {
        return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
    }
    return (b ^ c ^ d) + (step < 40 ? 0x6ed9eba1 : 0xca62c1d6);
}

static void take_block(uint32_t state[5], const unsigned char *block)
{
    uint32_t w[80];
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (unsigned t = 0; t < 80; t++) {
        if (t < 16) {
            const unsigned char *at = block + (size_t)4 * t;
            w[t] = (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
        } else {
            w[t] = rotate(w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16], 1);
        }
        const uint32_t next = rotate(a, 5) + mix(t, b, c, d) + e + w[t];
        e = d;
        d = c;
        c = rotate(b, 30);
        b = a;
        a = next;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
}

void redlock__sha1(const char *bytes, size_t size, unsigned char digest[SHA1_SIZE])
{
    uint32_t state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    const size_t rest = size % BLOCK_SIZE;
    for (size_t at = 0; at < size - rest; at += BLOCK_SIZE) {
        take_block(state, (const unsigned char *)bytes + at);
    }
    unsigned char tail[2 * BLOCK_SIZE] = {0};
    const size_t tail_size = rest < BLOCK_SIZE - LENGTH_SIZE ? BLOCK_SIZE : sizeof tail;
    memcpy(tail, bytes + size - rest, rest);
    tail[rest] = 0x80;
    for (unsigned i = 0; i < LENGTH_SIZE; i++) {
        tail[tail_size - 1 - i] = (unsigned char)((uint64_t)size * 8 >> 8 * i);
    }
    for (size_t at = 0; at < tail_size; at += BLOCK_SIZE) {
        take_block(state, tail + at);
    }
    for (unsigned i = 0; i < SHA1_SIZE; i++) {
        digest[i] = (unsigned char)(state[i / 4] >> (24 - 8 * (i % 4)));
    }
}
