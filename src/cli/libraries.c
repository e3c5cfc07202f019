#include "cli/libraries.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void libraries_visit(const char *program, void (*visit)(const char *path, void *context),
		     void *context)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return;

	pid_t child = fork();

	if (child == 0) {
		dup2(ends[1], STDOUT_FILENO);
		execlp("ldd", "ldd", "--", program, NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);

	FILE *answer = fdopen(ends[0], "r");
	char *line = NULL;

	/* A line reads "NAME => PATH (ADDRESS)". */
	for (size_t size = 0; answer && getline(&line, &size, answer) > 0;) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

		if (arrow && address && address > arrow + strlen(" => ")) {
			address[-1] = '\0';
			visit(arrow + strlen(" => "), context);
		}
	}
	free(line);
	if (answer)
		fclose(answer);
	else
		close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}
