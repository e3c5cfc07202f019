/* Units of time. All times are kept in nanoseconds. */
#ifndef STRATA_BASE_UNITS_H
#define STRATA_BASE_UNITS_H

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

#endif
