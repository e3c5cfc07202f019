/* What must hold of strata's output, whatever its input. A breach is a finding. */
#ifndef STRATA_FUZZ_CHECKS_H
#define STRATA_FUZZ_CHECKS_H

#include "core/base/cursor.h"

/* It is UTF-8, with no control character but newlines and tabs. */
void check_text(struct cursor text);

/* It is such text, and a row of JSON values that each end a line. `on_key` may be NULL. */
void check_json(struct cursor text, void (*on_key)(uint64_t hash));

#endif
