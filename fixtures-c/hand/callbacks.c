/* Callers of callbacks. They are optimised and have no frame pointer, so a wrong pop derails them. */
#include "prelude.h"

struct Triple { int x, y, z; };

#define CALLERS(convention, prefix) \
    /* Sums f(i, 0.5, 2 * i) for i from 1 to count. */ \
    EXPORT int prefix##_sum(int (convention *f)(int, double, int), int count) \
    { \
        int sum = 0; \
        for (int i = 1; i <= count; i++) \
            sum += f(i, 0.5, 2 * i); \
        return sum; \
    } \
    EXPORT int prefix##_take_triple(struct Triple (convention *f)(int)) \
    { \
        struct Triple triple = f(7); \
        return triple.x * 100 + triple.y * 10 + triple.z; \
    }

CALLERS(__cdecl, cdecl)
CALLERS(__stdcall, stdcall)
CALLERS(__fastcall, fastcall)
