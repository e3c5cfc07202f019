/* A user's file is compiled for all of a machine's ABIs at once, so its mistakes show early. */
#include "core/desc/descriptions.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "core/base/alloc.h"
#include "core/base/diag.h"
#include "core/desc/source_file.h"

static description_texts users_texts;

char *descriptions_load_text(enum abi machine, const char *name, const struct buf *text)
{
	struct source source = { name, text->bytes, text->size, NULL };
	char *error = NULL;

	ABI_FOR_EACH_OF (abi, machine)
		if (!error)
			error = source_parse(&descriptions[abi], &source).error;
	return error;
}

static void file_load(const char *path)
{
	struct buf text = { 0 };

	source_file_read(&text, path);
	VEC_PUSH(&users_texts, text);

	char *error = descriptions_load_text(ABI_NATIVE, path, &text);

	if (error)
		diag_fail("%s", error);
}

/* NULL if the environment names none. The caller frees it. */
static char *config_folder(void)
{
	const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");

	if (config && config[0] == '/')
		return xasprintf("%s/strata", config);
	return home && home[0] ? xasprintf("%s/.config/strata", home) : NULL;
}

static int is_description(const struct dirent *entry)
{
	return fnmatch("*.desc", entry->d_name, FNM_PERIOD) == 0;
}

static void config_load(void)
{
	char *folder = config_folder();
	struct dirent **entries = NULL;
	int count = folder ? scandir(folder, &entries, is_description, alphasort) : 0;

	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

		file_load(path);
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(folder);
}

void descriptions_load_users(const char *const *paths, size_t count)
{
	config_load();
	for (size_t i = 0; i < count; i++)
		file_load(paths[i]);
}

description_texts descriptions_of_user(void)
{
	return users_texts;
}

struct parsed descriptions_load_symbol(enum abi abi, const char *name, const char *text)
{
	struct tables *tables = &descriptions[abi];
	uint32_t first_entry = tables->entries.count;
	struct parsed parsed =
		source_parse(tables, &(struct source){ name, text, strlen(text), NULL });

	tables_forget_names(tables, first_entry);
	return parsed;
}
