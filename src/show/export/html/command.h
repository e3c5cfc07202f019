/*
 * A process's command line, quoted so that a shell reads the same words back. It has no control
 * character. Where something was not captured, it has a bare `...`.
 */
#ifndef STRATA_EXPORT_HTML_COMMAND_H
#define STRATA_EXPORT_HTML_COMMAND_H

#include "core/base/buf.h"
#include "event.h"

/* From ATTRIBUTE_COMMAND. False if the captured data lacks that. */
bool html_command_of_process(struct buf *out, struct captured *captured);

/* From the arguments of an execve that succeeded. It adds nothing for any other call. */
void html_command_of_exec(struct buf *out, struct call *call);

#endif
