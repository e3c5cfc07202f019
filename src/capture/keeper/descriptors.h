/*
 * strata must not keep open what it has inherited, or a pipe that the program has closed would not
 * end. /dev/null replaces a standard descriptor, so that its number is never reused.
 */
#ifndef STRATA_KEEPER_DESCRIPTORS_H
#define STRATA_KEEPER_DESCRIPTORS_H

/* Closes them all but stderr. */
void close_inherited_descriptors(void);

/* Closes stderr too, for a keeper that stays behind. */
void close_all_inherited_descriptors(void);

#endif
