/* The stage that writes one HTML page with a timeline, a flame graph and a summary. */
#ifndef STRATA_EXPORT_HTML_HTML_H
#define STRATA_EXPORT_HTML_HTML_H

#include "event.h"
#include "show/format/options.h"

struct consumer *html_new(const struct output_options *options, int fd);

#endif
