/* A malformed Magic DLL: an attribute string is in memory that is not there. */
#define MALFORMED_RECORD {"Bad", (code)Echo, 1, (const char *)16}
#include "malformed.h"
