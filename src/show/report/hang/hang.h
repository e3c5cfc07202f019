/* --report=hang: what each thread waits for at the end of the trace, and the deadlocks. */
#ifndef STRATA_REPORT_HANG_HANG_H
#define STRATA_REPORT_HANG_HANG_H

#include "show/report/report.h"

extern const struct report_kind hang_report;

#endif
