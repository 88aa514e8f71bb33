/* A malformed Magic DLL: an attribute string has no letter for the result. */
#define MALFORMED_RECORD {"Bad", (code)Echo, 2, "LL"}
#include "malformed.h"
