/* The stage that says on stderr which threads were attached and detached, in any format. */
#ifndef STRATA_FORMAT_NOTICES_H
#define STRATA_FORMAT_NOTICES_H

#include "event.h"

struct consumer *notices_new(bool announces_launch);

#endif
