/* Runs a seccomp program, as the kernel would. */
#ifndef STRATA_REMOTE_BPF_H
#define STRATA_REMOTE_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The program is untrusted. A malformed one kills. So does one that reads a word of `data` that is
 * not known: `unknown_words` has a bit for each of those.
 */
uint32_t bpf_verdict(const struct sock_filter *program, size_t length,
		     const struct seccomp_data *data, uint32_t unknown_words);

#endif
