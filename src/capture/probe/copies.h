/*
 * A program may copy its code, with strata's changes in it, and run the copy: V8 does so with its
 * built-in functions, and others to get huge pages. No system call tells of that. A copied trap
 * stops where no site is, and a copied jump leads where no code is. Either way the change is then
 * known by the file's bytes around it, and is taken out of the copy.
 */
#ifndef STRATA_PROBE_COPIES_H
#define STRATA_PROBE_COPIES_H

#include "capture/probe/site.h"

/* Whether what is at the module's address, though no longer its file, still has our changes. */
bool copy_replaces_module(struct task *task, const struct module *module);

/* If the trap at `address`, which is no site, is the copy of one, takes it out and returns true. */
bool copy_mend_trap(struct task *task, uint64_t address);

/* If a copied jump has led to `target`, takes it out and returns where it was. Else returns 0. */
uint64_t copy_mend_jump(struct task *task, uint64_t target);

/* Searches all generated code for copies, before the space is left to run without a tracer. */
void copies_mend_all(struct task *task);

#endif
