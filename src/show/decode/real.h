/*
 * Floating-point numbers of any ABI, as this machine's long doubles.
 *
 * x86's long double has 64 significant bits and aarch64's 113. Every number is kept to 64, so that
 * a saved run shows the same on both.
 */
#ifndef STRATA_DECODE_REAL_H
#define STRATA_DECODE_REAL_H

#include <stdint.h>

#include "abi.h"

enum { REAL_DIGITS = 18 }; /* How many decimal digits those bits always keep. */

/* A float, a double or a long double, by its size. */
long double real_read(enum abi abi, const void *bytes, uint32_t size);

/* The nearest number of 64 significant bits. */
long double real_round(long double real);

#endif
