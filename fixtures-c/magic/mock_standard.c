/* A standard DLL: it has no MAGIC_BIND. A function's name starts with its convention, as the cnv option has it. */
#include "digest.h"

#define ECHO(cnv, convention, letter, type) \
    EXPORT type convention cnv##Echo##letter(type value) { return value; }

/* Digest starts with a double, which fastcall must pass over to fill its registers. */
#define FUNCTIONS(cnv, convention)                                                                           \
    ECHO(cnv, convention, 1, signed char)                                                                    \
    ECHO(cnv, convention, 2, short)                                                                          \
    ECHO(cnv, convention, 4, long)                                                                           \
    ECHO(cnv, convention, F, float)                                                                          \
    ECHO(cnv, convention, 8, double)                                                                         \
    ECHO(cnv, convention, L, long *)                                                                         \
    ECHO(cnv, convention, E, float *)                                                                        \
    ECHO(cnv, convention, D, double *)                                                                       \
    ECHO(cnv, convention, A, char *)                                                                         \
    ECHO(cnv, convention, U, wide *)                                                                         \
    EXPORT long convention cnv##Add(long a, long b, long c) { return a + b + c; }                            \
    EXPORT void convention cnv##Store(long *target, long value) { *target = value; }                         \
    EXPORT long convention cnv##Digest(double real, signed char byte, short half, float single, long word,   \
                                       long *l, float *e, double *d, char *a, wide *u, void *v, void *t) {   \
        unsigned long hash = 0;                                                                              \
        hash_bytes(&hash, &real, sizeof real);                                                               \
        hash_integer(&hash, byte);                                                                           \
        hash_integer(&hash, half);                                                                           \
        hash_bytes(&hash, &single, sizeof single);                                                           \
        hash_integer(&hash, word);                                                                           \
        digest_long(&hash, l);                                                                               \
        digest_floating(&hash, e, sizeof *e);                                                                \
        digest_floating(&hash, d, sizeof *d);                                                                \
        digest_text(&hash, a);                                                                               \
        digest_wide(&hash, u);                                                                               \
        digest_raw(&hash, v);                                                                                \
        digest_raw(&hash, t);                                                                                \
        return (long)hash;                                                                                   \
    }

FUNCTIONS(C, __cdecl)
FUNCTIONS(Standard, __stdcall)
FUNCTIONS(Fast, __fastcall)

/* These are for calls by prototype: Magic has no letters for their types. */
struct mixed {
    signed char tag : 3;
    unsigned char flags : 5;
    short pair[2];
    union {
        double real;
        long long integer;
    } either;
    char *text;
};

EXPORT struct mixed __stdcall Advance(struct mixed value) {
    unsigned long unused = 0;
    value.tag--;
    value.flags++;
    value.pair[1] = (short)(value.pair[0] + value.pair[1]);
    value.either.real *= 2;
    digest_text(&unused, value.text);
    value.text = 0;
    return value;
}

EXPORT long double Halve(long double value) { return value / 2; }
EXPORT int LongDoubleSize(void) { return sizeof(long double); }
