/* How much of a call is decoded, and how its values are formatted. */
#ifndef STRATA_DECODE_STYLE_H
#define STRATA_DECODE_STYLE_H

#include <stdbool.h>
#include <stdint.h>

#include "core/base/fdset.h"
#include "core/desc/syscalls.h"

enum hex_strings { HEX_NONE, HEX_NON_ASCII_CHARS, HEX_NON_ASCII, HEX_ALL };
enum constant_style { CONSTANTS_ABBREV, CONSTANTS_RAW, CONSTANTS_VERBOSE };

/* The system calls that are decoded in each way. */
struct call_styles {
	struct syscall_set abbreviated; /* -e abbrev */
	struct syscall_set deep;        /* -e verbose */
	struct syscall_set raw;         /* -e raw */
};

struct dumps {
	struct fdset reads, writes;
};

struct style {
	uint32_t string_limit; /* -s */
	bool verbose;          /* -v */
	bool fd_paths;         /* -y */
	bool only_details;     /* A path is left out unless it goes with an fd_detail. */
	bool pid_names;        /* -Y */
	bool pid_translation;
	bool argument_names;               /* -N */
	bool namespaces;                   /* -e namespace */
	bool is_shallow;                   /* Only pointers to strings and data are followed. */
	unsigned fd_details;               /* -yy: which fd_details go with the paths. */
	enum hex_strings hex;              /* -x, -xx */
	enum constant_style constants;     /* -X */
	const struct call_styles *by_call; /* Overrides `verbose` and `is_shallow`; or NULL. */
	const struct dumps *dumps;         /* -e read, -e write; or NULL. */
};

static inline bool style_tells_pids(const struct style *style)
{
	return style->pid_names || style->pid_translation;
}

#endif
