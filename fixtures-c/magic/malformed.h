/* A Magic DLL whose first function record is sound, and whose second is MALFORMED_RECORD. */
#include "magic.h"

static long *Echo(long *value) { return value; }

static const struct function_record functions[] = {{"Echo", (code)Echo, 1, "LL"}, MALFORMED_RECORD};

MAGIC_MODULE("Malformed", 0, 0, COUNT(functions), functions)
