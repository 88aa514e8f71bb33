/* A malformed Magic DLL: a function has no attribute string. */
#define MALFORMED_RECORD {"Bad", (code)Echo, 1, 0}
#include "malformed.h"
