/* A malformed Magic DLL: a function has no name. */
#define MALFORMED_RECORD {0, (code)Echo, 1, "LL"}
#include "malformed.h"
