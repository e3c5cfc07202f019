/* The report `env`: which environment variables were asked for. */
#ifndef STRATA_REPORT_ENV_ENV_H
#define STRATA_REPORT_ENV_ENV_H

#include "show/report/report.h"

extern const struct report_kind env_report;

#endif
