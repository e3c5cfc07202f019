/* Both kinds of long double end in a sign and 15 bits of exponent, and have the same range. */
#include "show/decode/real.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/alloc.h"

enum { KEPT_BITS = 64, X87_BITS = 64, QUAD_BITS = 113 };
enum { EXPONENT_BIAS = 16383, EXPONENT_MAX = 0x7fff, SIGN = 0x8000 };

long double real_round(long double real)
{
	int exponent;

	if (LDBL_MANT_DIG <= KEPT_BITS || !isfinite(real))
		return real;
	frexpl(real, &exponent);

	/* A sum with this has no room for a fraction. */
	long double whole = real < 0 ? -1 / LDBL_EPSILON : 1 / LDBL_EPSILON;
	int shift = KEPT_BITS - MAX(exponent, LDBL_MIN_EXP);

	return copysignl(ldexpl(ldexpl(real, shift) + whole - whole, -shift), real);
}

/* `significand` has `bits` bits, of which the highest is the one before the point. */
static long double real_join(unsigned head, __uint128_t significand, int bits)
{
	int exponent = (int)(head & EXPONENT_MAX);
	__uint128_t one = (__uint128_t)1 << (bits - 1);
	long double real;

	if (exponent == EXPONENT_MAX || (exponent && significand < one))
		real = significand == one ? INFINITY : NAN;
	else
		real = ldexpl(real_round(significand), MAX(exponent, 1) - EXPONENT_BIAS - bits + 1);
	return real_round(head & SIGN ? -real : real);
}

static long double x87_read(const uint8_t *bytes)
{
	uint64_t significand;
	uint16_t head;

	memcpy(&significand, bytes, sizeof significand);
	memcpy(&head, bytes + sizeof significand, sizeof head);
	return real_join(head, significand, X87_BITS);
}

/* The bit before the point is implied. */
static long double quad_read(const uint8_t *bytes)
{
	__uint128_t all, one = (__uint128_t)1 << (QUAD_BITS - 1);

	memcpy(&all, bytes, sizeof all);

	unsigned head = all / one;
	__uint128_t fraction = all % one;

	/* The largest numbers must not round up to infinity. */
	if ((head & EXPONENT_MAX) == EXPONENT_MAX - 1)
		fraction = MIN(fraction, one - (one >> (KEPT_BITS - 1)));
	return real_join(head, fraction | (head & EXPONENT_MAX ? one : 0), QUAD_BITS);
}

long double real_read(enum abi abi, const void *bytes, uint32_t size)
{
	double twice;
	float single;

	if (size == sizeof single) {
		memcpy(&single, bytes, size);
		return single;
	}
	if (size == sizeof twice) {
		memcpy(&twice, bytes, size);
		return twice;
	}
	return abi == ABI_AARCH64 ? quad_read(bytes) : x87_read(bytes);
}
