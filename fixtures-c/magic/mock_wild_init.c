/* A malformed Magic DLL: its init is in memory that is not there. */
#include "magic.h"

MAGIC_MODULE("WildInit", (code)16, 0, 0, 0)
