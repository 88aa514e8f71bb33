/* A Magic DLL with sound records and faulty code. */
#include "magic.h"

/* Writes this many characters and a terminator, whatever the string's size. */
static long *Overrun(volatile char *text, long *count) {
    for (long i = 0; i < *count; i++) text[i] = 'x';
    text[*count] = 0;
    return count;
}

static long *__stdcall NotCdecl(long *a, long *b) { return *a > *b ? a : b; }

/* Returns its result by value, where Magic wants a pointer. */
static long ByValue(long *value) { return *value; }

static long *Crash(long *address) {
    *(volatile long *)*address = 0;
    return address;
}

static const struct function_record functions[] = {
    {"Overrun", (code)Overrun, 2, "ALL"},
    {"NotCdecl", (code)NotCdecl, 2, "LLL"},
    {"ByValue", (code)ByValue, 1, "LL"},
    {"Crash", (code)Crash, 1, "LL"},
};

MAGIC_MODULE("Faulty", 0, 0, COUNT(functions), functions)
