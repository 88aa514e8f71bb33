/* mock_magic, but EchoL loses one bit. It shows that the property harness can fail, and that it shrinks. */
#define ECHOED_BITS 0xFFFFFFFEul
#include "mock_magic.h"
