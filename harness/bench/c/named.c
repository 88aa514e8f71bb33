/* The four named signatures. Each has a callee that uses all its arguments, and a loop of compiled calls to any
 * function of that type. The values are those in named.rs. */
#include "export.h"

struct Quad { int a, b, c, d; };

/* Like every timing loop, it sums the first byte of each result. */
#define REPEAT(name, ...) \
    EXPORT unsigned repeat_##name(__typeof__(name) *target, unsigned count) \
    { \
        unsigned sum = 0; \
        while (count--) { \
            __auto_type result = target(__VA_ARGS__); \
            sum += *(unsigned char *)&result; \
        } \
        return sum; \
    }

EXPORT int __stdcall two_ints(int a, int b) { return a - b; }
REPEAT(two_ints, 50, 8)

EXPORT double __cdecl eight_mixed(int a, double b, signed char c, long long d, float e, short f, void *g, unsigned h)
{
    return (a + c + (int)(d >> 32) + f + (int)g + (int)h) + b + e;
}
/* A variable, because gcc would store a constant in two halves, and any callee would stall on loading it whole. */
double just_above_one = 0x1.00000000001p0;
REPEAT(eight_mixed, 1, just_above_one, -3, 4LL << 32, 5.5f, -6, (void *)7, 8)

EXPORT int __fastcall four_ints(int a, int b, int c, int d) { return a - b + c - d; }
REPEAT(four_ints, 50, 8, 4, 1)

EXPORT struct Quad __cdecl quad(struct Quad in) { return (struct Quad){in.d, in.c, in.b, in.a}; }
REPEAT(quad, (struct Quad){50, 8, 4, 1})
