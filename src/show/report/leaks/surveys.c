#include "show/report/leaks/surveys.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "core/base/cursor.h"
#include "core/base/path.h"

static void survey_free(struct survey *survey)
{
	MAP_FOR_EACH (entry, &survey->paths)
		free(entry->value);
	map_free(&survey->paths);
	*survey = (struct survey){ 0 };
}

static void survey_read(struct surveys *surveys, struct survey *survey, const struct event *event)
{
	struct view attribute =
		captured_attribute(event->captured, event_phase(event), ATTRIBUTE_DESCRIPTORS, 0);
	struct cursor in = { attribute.bytes, attribute.size };
	const char *path;

	survey_free(survey);
	survey->is_known = !attribute.error;
	for (uint64_t fd; cursor_uint(&in, sizeof(int32_t), &fd) && cursor_string(&in, &path);) {
		free(map_remove(&survey->paths, fd));
		map_put(&survey->paths, fd, xstrdup(path));
		surveys->uses_ring |= strcmp(path, "anon_inode:[io_uring]") == 0;
	}
}

/* Timers and runtimes send these too often for a survey at each. */
static bool is_routine(int signal)
{
	return signal == SIGCHLD || signal == SIGURG || signal == SIGPROF || signal == SIGVTALRM ||
	       signal == SIGWINCH || signal == SIGIO || signal > SIGSYS;
}

/* By the time of EVENT_EXITED, the kernel has closed them all. */
static bool may_be_last(const struct event_context *context)
{
	const struct event *event = context->event;

	if (event->type == EVENT_ENTER)
		return event_context_is(context, "exit_group") ||
		       (event_context_is(context, "exit") && context->process->threads == 1);
	if (event->type == EVENT_SIGNAL)
		return !is_routine(event->signal);
	return event->type == EVENT_DETACH && context->ends_process;
}

void surveys_take(struct surveys *surveys, struct event_context *context)
{
	const struct event *event = context->event;

	if (context->begins_process)
		survey_read(surveys, &surveys->first, event);
	surveys->uses_ring |=
		context->has_succeeded && (event_context_is(context, "io_uring_setup") ||
					   event_context_is(context, "io_uring_enter"));
	if (surveys->uses_ring && may_be_last(context)) {
		survey_read(surveys, &surveys->last, event);
		surveys->last_signal = event->type == EVENT_SIGNAL ? event->signal : 0;
	}
	if (context->ends_process && event->type == EVENT_EXITED && surveys->last_signal &&
	    WTERMSIG(event->wait_status) != surveys->last_signal)
		survey_free(&surveys->last);
}

void surveys_free(struct surveys *surveys)
{
	survey_free(&surveys->first);
	survey_free(&surveys->last);
}

bool survey_has(const struct survey *survey, int fd, const char *path)
{
	const char *found = map_get(&survey->paths, (uint32_t)fd);

	if (!found)
		return false;

	/* The file may have been removed since `path` was read. */
	size_t length = path_link_length(found, strlen(found));

	return strcmp(found, path) == 0 || (strncmp(found, path, length) == 0 && !path[length]);
}
