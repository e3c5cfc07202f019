/* In the agent, unlike the rest of strata, a tracee's address can be followed. A bad one faults. */
#ifndef STRATA_AGENT_ADDRESS_H
#define STRATA_AGENT_ADDRESS_H

#include <stdint.h>

typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;

static inline void *pointer_to(uint64_t address)
{
	union {
		uint64_t address;
		void *pointer;
	} cast = { address };

	return cast.pointer;
}

static inline uint64_t word_at(uint64_t address)
{
	return *(const loose_word *)pointer_to(address);
}

#endif
