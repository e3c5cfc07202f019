/*
 * The main counts of --stats, for a program to read. They go to the file that $STRATA_STATS_FILE
 * names. Asking for them changes neither how strata traces nor what it prints, so a file that can't
 * be opened is passed over in silence.
 */
#ifndef STRATA_KEEPER_TALLY_H
#define STRATA_KEEPER_TALLY_H

/* Appends one line of JSON. It never creates the file. */
void tally_write(void);

#endif
