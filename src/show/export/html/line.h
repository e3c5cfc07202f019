/*
 * The line of text that the page has for an event, in the words of the text format. Tabs set apart
 * the call, its outcome and each frame of its stack. It has no other control character.
 */
#ifndef STRATA_EXPORT_HTML_LINE_H
#define STRATA_EXPORT_HTML_LINE_H

#include "core/base/buf.h"
#include "event.h"
#include "show/format/options.h"

/* For EVENT_EXIT and EVENT_SUSPEND. */
void html_line_of_call(struct buf *out, const struct output_options *options,
		       const struct event *event);

/* For a signal, a stop, a thread's end or a loss. */
void html_line_of_mark(struct buf *out, const struct output_options *options,
		       const struct event *event);

#endif
