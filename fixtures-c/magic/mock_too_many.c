/* A malformed Magic DLL: a function has 31 arguments. */
#define MALFORMED_RECORD {"Bad", (code)Echo, 31, "LLLLLLLLLLLLLLLLLLLLLLLLLLLLLLLL"}
#include "malformed.h"
