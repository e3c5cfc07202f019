/*
 * --complete: what may stand at the end of a command line, for the scripts in completion/. The
 *first line of the answer is one of
 *
 *	command N	word N, counting strata as 0, starts the traced command
 *	files LEAD	a file follows LEAD, which is the start of the last word
 *	users LEAD	likewise a user
 *	names LEAD	likewise one of the lines below, each of which may end in a tab and a note
 */
#ifndef STRATA_CLI_COMPLETION_H
#define STRATA_CLI_COMPLETION_H

/* `words` are unquoted, from strata's name up to the cursor, and then NULL. Returns exit status. */
int completion_print(char **words, int cursor_word);

#endif
