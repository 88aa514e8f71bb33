/* A sound Magic DLL. */
#define ECHOED_BITS 0xFFFFFFFFul
#include "mock_magic.h"
