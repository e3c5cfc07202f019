/* The stage that writes the trace as text: strace's lines, nested calls, or a graph. */
#ifndef STRATA_FORMAT_TEXT_H
#define STRATA_FORMAT_TEXT_H

#include "show/format/context.h"
#include "show/format/options.h"

/* It owns `fd`, which is -1 if each thread has its own file. */
struct consumer *text_new(const struct output_options *options, const struct context *context,
			  int fd);

#endif
