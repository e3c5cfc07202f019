/* Names of functions as a programmer would write them. */
#ifndef STRATA_SYMBOLS_DEMANGLE_H
#define STRATA_SYMBOLS_DEMANGLE_H

/* Demangled, without parameters or Rust's hash; `name` itself if it is plain. It lasts for good. */
const char *demangle(const char *name);

/* Called when an image is freed, so a demangled name must be copied to outlast any release. */
void demangle_trim(void);

#endif
