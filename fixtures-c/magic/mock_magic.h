/* The mock Magic DLL. It exports only MAGIC_BIND, so its functions are reached only through the table.
   EchoL keeps only the ECHOED_BITS of its argument. */
#include "digest.h"

static long inits, terms;

static void init(void) { inits++; }
static void term(void) { terms++; }
static long *Inits(void) { return &inits; }
static long *Terms(void) { return &terms; }

/* A result travels by pointer, so it must outlive the call. */
static long *result(unsigned long value) {
    static long kept;
    kept = (long)value;
    return &kept;
}

static const char *Version(void) { return "mock 1.0"; }
static long *Add(long *a, long *b) { return result((unsigned long)*a + (unsigned long)*b); }
static void *Echo(void *value) { return value; }

static long *EchoL(long *value) { return result((unsigned long)*value & ECHOED_BITS); }

/* Fills a string with a character, and takes the caller's word for its size. */
static long *Fill(char *text, long *character, long *count) {
    for (long i = 0; i < *count; i++) text[i] = (char)*character;
    text[*count] = 0;
    return count;
}

/* Raw bytes come with their length as another argument. */
static long *SumBytes(const unsigned char *bytes, long *count) {
    unsigned long sum = 0;
    for (long i = 0; i < *count; i++) sum += bytes[i];
    return result(sum);
}

static long *Digest(char *a, wide *u, long *l, double *d, unsigned char *t, unsigned char *b) {
    unsigned long hash = 0;
    digest_text(&hash, a);
    digest_wide(&hash, u);
    digest_long(&hash, l);
    digest_floating(&hash, d, sizeof *d);
    digest_raw(&hash, t);
    digest_raw(&hash, b);
    return result(hash);
}

/* The most arguments that Magic allows. */
static long *Digest30(long *n1, long *n2, long *n3, long *n4, long *n5, long *n6, long *n7, long *n8,
                      long *n9, long *n10, long *n11, long *n12, long *n13, long *n14, long *n15, long *n16,
                      long *n17, long *n18, long *n19, long *n20, long *n21, long *n22, long *n23, long *n24,
                      long *n25, long *n26, long *n27, long *n28, long *n29, long *n30) {
    long *all[] = {n1, n2, n3, n4, n5, n6, n7, n8, n9, n10, n11, n12, n13, n14, n15,
                   n16, n17, n18, n19, n20, n21, n22, n23, n24, n25, n26, n27, n28, n29, n30};
    unsigned long hash = 0;
    for (unsigned i = 0; i < COUNT(all); i++) digest_long(&hash, all[i]);
    return result(hash);
}

static const struct function_record functions[] = {
    {"Version", (code)Version, 0, "A"},
    {"Inits", (code)Inits, 0, "L"},
    {"Terms", (code)Terms, 0, "L"},
    {"Add", (code)Add, 2, "LLL"},
    {"Fill", (code)Fill, 3, "ALLL"},
    {"SumBytes", (code)SumBytes, 2, "TLL"},
    {"EchoL", (code)EchoL, 1, "LL"},
    {"EchoD", (code)Echo, 1, "DD"},
    {"EchoA", (code)Echo, 1, "AA"},
    {"EchoU", (code)Echo, 1, "UU"},
    {"EchoB", (code)Echo, 1, "BB"},
    {"Digest", (code)Digest, 6, "AULDTBL"},
    {"Digest30", (code)Digest30, 30, "LLLLLLLLLLLLLLLLLLLLLLLLLLLLLLL"},
};

MAGIC_MODULE("Mock", init, term, COUNT(functions), functions)
