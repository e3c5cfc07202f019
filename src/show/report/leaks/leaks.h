/* --report=leaks: the heap blocks and descriptors that each process holds at its end. */
#ifndef STRATA_REPORT_LEAKS_LEAKS_H
#define STRATA_REPORT_LEAKS_LEAKS_H

#include "show/report/report.h"

extern const struct report_kind leaks_report;

#endif
