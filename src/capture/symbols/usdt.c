/*
 * USDT probes, from the notes that <sys/sdt.h> leaves. A note gives each argument as SIZE@OPERAND,
 * in the assembler's syntax; an operand that is not understood becomes `?`.
 */
#include <stdlib.h>

#include "capture/symbols/operand.h"

enum { NOTE_STAPSDT = 3, MOST_ARGUMENTS = 12 };

struct usdt {
	VEC(struct image_usdt) probes;
};

static bool add_typed_location(struct operand *operand)
{
	char *end;
	long size = strtol(operand->next, &end, 10);
	bool is_float = *end == 'f';

	/* The oldest notes give no size. */
	if (end[is_float] == '@')
		operand->next = end + is_float + 1;
	else
		size = -(long)operand->image->file->word_size;

	unsigned long bytes = size < 0 ? -(unsigned long)size : (unsigned long)size;

	if (!bytes || bytes > 16 || bytes & (bytes - 1) || (is_float && bytes != 4 && bytes != 8))
		return false;

	buf_printf(operand->out, "%c%lu", is_float ? 'f' : size < 0 ? 'i' : 'u', 8 * bytes);
	return operand_add_location(operand, bytes) && !*operand->next;
}

/* An argument ends at a space outside parentheses and brackets. */
static size_t argument_length(const char *text)
{
	size_t length = strcspn(text, " ([");

	if (text[length] && text[length] != ' ')
		length += strcspn(text + length, ")]");
	return length + strcspn(text + length, " ");
}

static void describe_arguments(struct image *image, struct image_usdt *probe, const char *text)
{
	struct operand_slots slots = { 0 };
	struct buf out = { 0 };

	buf_text(&out, "func probe(");
	for (int i = 0; *(text += strspn(text, " ")) && i < MOST_ARGUMENTS; i++) {
		char *argument = xstrndup(text, argument_length(text));
		struct operand operand = { image, probe->address, argument, &out, &slots, false };

		buf_printf(&out, "%sarg%d: ", i ? ", " : "", i);

		size_t before = out.size;

		if (!add_typed_location(&operand)) {
			out.size = before;
			buf_char(&out, '?');
		}
		text += strlen(argument);
		free(argument);
	}
	buf_text(&out, *text ? ", ...)" : ")");
	buf_char(&out, '\0');
	probe->description = out.bytes;
	probe->loans = slots.loans;
}

static bool add_probe(void *context, struct cursor note)
{
	struct image *image = context;
	const GElf_Shdr *base = elffile_section(image->file, ".stapsdt.base");
	size_t word = image->file->word_size;
	struct image_usdt probe;
	uint64_t noted_base;
	const char *arguments;

	if (!cursor_uint(&note, word, &probe.address) || !cursor_uint(&note, word, &noted_base) ||
	    !cursor_uint(&note, word, &probe.semaphore) || !cursor_string(&note, &probe.provider) ||
	    !cursor_string(&note, &probe.name) || !cursor_string(&note, &arguments))
		return true;

	/* Tools that move a file's contents, as prelink did, leave the notes as they were. */
	uint64_t moved_by = base && noted_base ? base->sh_addr - noted_base : 0;

	probe.address += moved_by;
	probe.semaphore += probe.semaphore ? moved_by : 0;

	/* The note of a function that the linker discarded remains. */
	if (image_code_kind(image, probe.address) == CODE_PLAIN) {
		describe_arguments(image, &probe, arguments);
		VEC_PUSH(&image->usdt->probes, probe);
	}
	return true;
}

size_t image_usdts(struct image *image, const struct image_usdt **probes)
{
	if (!image->usdt) {
		image->usdt = xcalloc(1, sizeof *image->usdt);
		elffile_notes(image->file, "stapsdt", NOTE_STAPSDT, add_probe, image);
	}
	*probes = image->usdt->probes.items;
	return image->usdt->probes.count;
}

void usdt_free(struct usdt *usdt)
{
	VEC_FOR_EACH (probe, &usdt->probes)
		free((char *)probe->description);
	free(usdt->probes.items);
	free(usdt);
}
