/* A Magic DLL whose term pops an argument that it was never given. */
#include "magic.h"

static void __stdcall term(long unused) { (void)unused; }

static const char *Version(void) { return "1"; }

static const struct function_record functions[] = {{"Version", (code)Version, 0, "A"}};

MAGIC_MODULE("FaultyTerm", 0, (code)term, COUNT(functions), functions)
