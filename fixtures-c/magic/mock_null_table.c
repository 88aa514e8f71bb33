/* A malformed Magic DLL: it counts two functions, and points to none. */
#include "magic.h"

MAGIC_MODULE("NullTable", 0, 0, 2, 0)
