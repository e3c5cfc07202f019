/* The stage behind --save. It writes the captured data that it finds, and asks for none. */
#ifndef STRATA_FILE_SAVE_H
#define STRATA_FILE_SAVE_H

#include "core/base/writer.h"
#include "core/file/format.h"
#include "shortcut.h"

/* It owns the writer's descriptor. */
struct consumer *save_new(struct run_info run_info, struct writer writer);

/* `self` is what save_new gave. */
void save_bare(struct consumer *self, const struct bare_run *run);

#endif
