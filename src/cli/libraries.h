/* The shared libraries that a program would be given, found without running it. */
#ifndef STRATA_CLI_LIBRARIES_H
#define STRATA_CLI_LIBRARIES_H

/* Visits the path of each, as ldd(1) finds them. Without ldd there are none. */
void libraries_visit(const char *program, void (*visit)(const char *path, void *context),
		     void *context);

#endif
