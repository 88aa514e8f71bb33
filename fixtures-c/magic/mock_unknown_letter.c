/* A malformed Magic DLL: an attribute string has a letter that Magic lacks. */
#define MALFORMED_RECORD {"Bad", (code)Echo, 1, "QL"}
#include "malformed.h"
