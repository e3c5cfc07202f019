/*
 * A process's command line, quoted so that a shell reads the same words back. It has no control
 * character. Where something was not captured, it has a bare `...`.
 */
#ifndef STRATA_EXPORT_HTML_COMMAND_H
#define STRATA_EXPORT_HTML_COMMAND_H

#include "base/buf.h"
#include "event.h"

/* From FACT_COMMAND. False if the evidence lacks that. */
bool html_command_of_process(struct buf *out, struct evidence *evidence);

/* From the arguments of an execve that succeeded. It adds nothing for any other call. */
void html_command_of_exec(struct buf *out, struct call *call);

#endif
