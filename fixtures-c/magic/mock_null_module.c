/* A malformed Magic DLL: MAGIC_BIND returns no record. */
#include "magic.h"

EXPORT struct module_record *MAGIC_BIND(void) { return 0; }
