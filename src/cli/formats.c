#include "cli/formats.h"

#include "core/base/alloc.h"
#include "show/export/chrome.h"
#include "show/export/ctf.h"
#include "show/export/html/html.h"
#include "show/export/profile.h"
#include "show/format/json.h"
#include "show/format/text.h"

static struct consumer *text_create(const struct output_options *options, int fd)
{
	return text_new(options, options->context, fd);
}

const struct format formats[] = {
	{ "text", text_create, FORMAT_TEXTUAL },
	{ "graph", text_create, FORMAT_TEXTUAL | FORMAT_GRAPH },
	{ "json", json_new, FORMAT_JSON },
	{ "html", html_new, FORMAT_WHOLE_FILE | FORMAT_BINARY },
	{ "chrome", chrome_new, FORMAT_WHOLE_FILE },
	{ "folded", folded_new, FORMAT_TOTALS },
	{ "pprof", pprof_new, FORMAT_TOTALS | FORMAT_WHOLE_FILE | FORMAT_BINARY },
	{ "ctf", ctf_new, FORMAT_FOLDER },
};

const struct format *format_named(struct given given)
{
	struct word words[ARRAY_LENGTH(formats) + 1] = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
		words[i] = (struct word){ formats[i].name, i };
	return &formats[value_word(given, words)];
}
