/* The stage that writes Chrome's trace events, which Perfetto and speedscope read. */
#ifndef STRATA_EXPORT_CHROME_H
#define STRATA_EXPORT_CHROME_H

#include "event.h"
#include "show/format/options.h"

struct consumer *chrome_new(const struct output_options *options, int fd);

#endif
