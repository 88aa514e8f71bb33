/* The Digest mocks hash each argument, and then change it if it came by pointer.
   harness/call/src/machine/exercise.rs works out the same values. */
#ifndef DIGEST_H
#define DIGEST_H

#include "magic.h"

#define RAW_BYTES 8

static inline void hash_bytes(unsigned long *hash, const void *start, int count) {
    const unsigned char *bytes = start;
    for (int i = 0; i < count; i++) *hash = *hash * 31 + bytes[i];
}

static inline void hash_integer(unsigned long *hash, long integer) { hash_bytes(hash, &integer, sizeof integer); }

static inline int capital(int letter) { return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter; }

static inline void digest_long(unsigned long *hash, long *value) {
    hash_integer(hash, *value);
    *value = ~*value;
}

/* Negates a float or double of this size. */
static inline void digest_floating(unsigned long *hash, void *value, int size) {
    hash_bytes(hash, value, size);
    ((unsigned char *)value)[size - 1] ^= 0x80;
}

static inline void digest_text(unsigned long *hash, char *text) {
    for (; *text; text++) {
        hash_bytes(hash, text, sizeof *text);
        *text = (char)capital(*text);
    }
}

static inline void digest_wide(unsigned long *hash, wide *text) {
    for (; *text; text++) {
        hash_bytes(hash, text, sizeof *text);
        *text = (wide)capital(*text);
    }
}

/* Reverses the bytes. */
static inline void digest_raw(unsigned long *hash, unsigned char *bytes) {
    hash_bytes(hash, bytes, RAW_BYTES);
    for (int low = 0, high = RAW_BYTES - 1; low < high; low++, high--) {
        unsigned char kept = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = kept;
    }
}

#endif
