/* The same few functions in each convention. Each argument has a weight of its own in the result, so a value
 * that arrives in the wrong place shows. */
#include "prelude.h"

struct Pair { int low, high; };          /* 8 bytes: comes back in EDX:EAX on Windows */
struct Triple { int x, y, z; };          /* 12 bytes: comes back through a hidden pointer */
struct Boxed { float value; };           /* comes back in ST0 for gnu, in EAX for msvc */
struct Mixed { char tag; int count; double ratio; };

#define FUNCTIONS(convention, prefix) \
    EXPORT int convention prefix##_nothing(void) { return 42; } \
    EXPORT int convention prefix##_ints(int a, int b, int c) { return a * 100 + b * 10 + c; } \
    EXPORT int convention prefix##_narrow(signed char a, unsigned short b, bool c) { return a * 100000 + b * 2 + c; } \
    EXPORT long long convention prefix##_wide(long long a, int b, int c) { return a + b * 10 + c; } \
    EXPORT double convention prefix##_floats(int a, double b, float c, int d) { return a * 1000 + b * 100 + c * 10 + d; } \
    EXPORT double convention prefix##_mixed(struct Mixed m, int a) { return m.tag * 1000 + m.count * 100 + m.ratio * 10 + a; } \
    EXPORT struct Pair convention prefix##_pair(int a, int b) { struct Pair pair = {a, b}; return pair; } \
    EXPORT struct Triple convention prefix##_triple(int a, int b, int c) { struct Triple triple = {a, b, c}; return triple; } \
    EXPORT struct Boxed convention prefix##_boxed(float a) { struct Boxed boxed = {a * 2}; return boxed; }

FUNCTIONS(__cdecl, cdecl)
FUNCTIONS(__stdcall, stdcall)
FUNCTIONS(__fastcall, fastcall)

/* Each letter of kinds names the next argument: i for int, l for long long, d for double. */
EXPORT double sum_variadic(const char *kinds, ...)
{
    double sum = 0;
    va_list rest;
    va_start(rest, kinds);
    for (; *kinds; kinds++)
        sum += *kinds == 'i' ? va_arg(rest, int) : *kinds == 'l' ? (int)(va_arg(rest, long long) >> 32) : va_arg(rest, double);
    va_end(rest);
    return sum;
}
