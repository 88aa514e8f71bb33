/* An adapter that cannot be loaded without plain.dll. */
#include "callconv.h"

__declspec(dllimport) const char *version(void);

const char *callconv_describe(void) { return version(); }
