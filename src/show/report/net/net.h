/* --report=net: connections, listeners and the names that were looked up. */
#ifndef STRATA_REPORT_NET_NET_H
#define STRATA_REPORT_NET_NET_H

#include "show/report/report.h"

extern const struct report_kind net_report;

#endif
