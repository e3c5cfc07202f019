/* What system calls do to a thread's descriptors and working folder. */
#ifndef STRATA_REPORT_MODEL_EFFECTS_H
#define STRATA_REPORT_MODEL_EFFECTS_H

#include "show/report/model/processes.h"

/* Before the reports see the entry or the exit, and after. */
void effects_before(struct event_context *context);
void effects_after(struct event_context *context);

/* Gives the thread a table that no other shares. */
void effects_unshare(struct traced_thread *thread);
void effects_release_operands(struct traced_thread *thread);

/* Takes the working folder from the event's captured data. False if it is not there. */
bool effects_learn_folder(struct event_context *context, enum phase phase);

#endif
