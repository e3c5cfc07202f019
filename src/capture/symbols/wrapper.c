#include "capture/symbols/wrapper.h"

#include <regex.h>

#include "capture/symbols/source.h"
#include "core/desc/tables.h"

/* An extended regular expression, which is compiled when it is first needed. */
struct pattern {
	const char *text;
	regex_t regex;
	bool is_compiled;
};

static bool matches(struct pattern *pattern, const char *text)
{
	if (!pattern->is_compiled)
		pattern->is_compiled =
			regcomp(&pattern->regex, pattern->text, REG_EXTENDED | REG_NOSUB) == 0;
	return pattern->is_compiled && regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}

bool wrapper_is_image(const struct image *image)
{
	static struct pattern modules = {
		.text = "^(lib(c|m|pthread|dl|rt|util|resolv|stdc\\+\\+|c\\+\\+|c\\+\\+abi|gcc_s)[."
			"-].*so"
			"|libnss_.*\\.so"
			"|ld[.-].*so)",
	};

	return matches(&modules, image_name(image));
}

/* Only names that are well known: a function called alloc_node may be the very culprit. */
static bool is_wrapper_name(const char *name)
{
	static struct pattern names = {
		.text = "^((<|& |&mut )?(std|__gnu_cxx|hashbrown)::"
			"|<?alloc::(alloc|raw_vec|vec|string|boxed|fmt|slice|collections|sync|rc)::"
			"|operator new"
			"|__(rust|rdl)_.*alloc"
			"|(do_)?(x|z|ztry|g_|g_try_|CRYPTO_)(m|c|re|z)alloc(0|array|_n|0_n|_usable)"
			"?$"
			"|(x|z|g_|CRYPTO_)(strdup|strndup|memdup|memdupz|mallocz)$"
			"|_?Py(Mem|Object)_(Raw)?(M|C|Re)alloc$"
			"|sqlite3(_|Mem|Db)?([Mm]|[Rr]e)alloc)",
	};

	return matches(&names, name);
}

/* A static program holds its libc, which comes without lines. */
static bool is_linked_libc(struct image *image, const struct stack_frame *frame)
{
	struct source_frame lines[MOST_SOURCE_FRAMES];

	if (!image_is_static(image) || frame->line)
		return false;
	if (frame->symbol[0] == '_' ||
	    tables_find_name(&descriptions[image_abi(image)], OWNER_FUNCTIONS, frame->symbol))
		return true;
	return source_frames(image, image_lookup(image, "main"), lines) && lines[0].line;
}

bool wrapper_is_frame(struct image *image, const struct stack_frame *frame)
{
	static struct pattern headers = {
		.text = "/usr/(.*-linux-.*/)?include/(c\\+\\+|bits|.*-linux-.*)/|^/rustc/",
	};

	return is_wrapper_name(frame->symbol) || matches(&headers, frame->file) ||
	       (image && (wrapper_is_image(image) || is_linked_libc(image, frame)));
}
