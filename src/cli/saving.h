/* The stage of --save: it gathers what a later decoder will ask for, and has that written. */
#ifndef STRATA_CLI_SAVING_H
#define STRATA_CLI_SAVING_H

#include "core/base/writer.h"
#include "core/file/format.h"
#include "shortcut.h"
#include "show/decode/style.h"
#include "show/format/context.h"

struct saving {
	struct consumer consumer;
	struct shortcut shortcut; /* For when no other stage needs to see calls. */
	const struct style *style;
	struct consumer *save;
};

struct saving *saving_new(const struct run_info *run_info, struct writer writer,
			  const struct style *style, const struct context *context);

#endif
