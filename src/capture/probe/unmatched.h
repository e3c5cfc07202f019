/* What to tell the user about the names that matched nothing. */
#ifndef STRATA_PROBE_UNMATCHED_H
#define STRATA_PROBE_UNMATCHED_H

#include "capture/symbols/image.h"

/* An image that was loaded. It may hold the reason why a name did not match. */
void unmatched_note(struct image *image, bool is_main);

void unmatched_report(void);

#endif
