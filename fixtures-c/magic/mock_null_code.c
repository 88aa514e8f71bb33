/* A malformed Magic DLL: a function has no code. */
#define MALFORMED_RECORD {"Bad", 0, 1, "LL"}
#include "malformed.h"
