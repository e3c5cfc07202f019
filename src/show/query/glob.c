/* Only the latest `*` is ever tried again, so a match takes pattern times text steps at worst. */
#include "show/query/glob.h"

#include <string.h>

/* The length of the item at `at`, which stands for one byte. A '[' that is not closed is itself. */
static size_t item_length(struct bytes pattern, size_t at)
{
	size_t first = at + 1;

	if (pattern.start[at] != '[' || first >= pattern.size)
		return 1;
	first += pattern.start[first] == '!' || pattern.start[first] == '^';
	for (size_t end = first + 1; end < pattern.size; end++)
		if (pattern.start[end] == ']')
			return end + 1 - at;
	return 1;
}

static bool item_matches(const uint8_t *item, size_t length, uint8_t byte)
{
	if (length == 1)
		return *item == '?' || *item == byte;

	bool is_negated = item[1] == '!' || item[1] == '^';
	const uint8_t *end = item + length - 1;

	for (item += 1 + is_negated; item < end; item++) {
		uint8_t least = *item;

		if (end - item > 2 && item[1] == '-')
			item += 2;
		if (byte >= least && byte <= *item)
			return !is_negated;
	}
	return is_negated;
}

/* Moves past the item if it matches. */
static bool item_take(struct bytes pattern, size_t *at, uint8_t byte)
{
	size_t length = *at < pattern.size ? item_length(pattern, *at) : 0;

	if (!length || !item_matches(pattern.start + *at, length, byte))
		return false;
	*at += length;
	return true;
}

static bool is_star(struct bytes pattern, size_t at)
{
	return at < pattern.size && pattern.start[at] == '*';
}

/* The first place from `from` on where an item that starts with `first` may match. */
static size_t retry_find(uint8_t first, struct bytes text, size_t from)
{
	if (first == '?' || first == '[')
		return from;

	const uint8_t *found = memchr(text.start + from, first, text.size - from);

	return found ? (size_t)(found - text.start) : text.size;
}

bool glob_matches(struct bytes pattern, struct bytes text)
{
	size_t at = 0, after_star = 0, retry = 0;

	for (size_t next = 0; next < text.size;) {
		if (is_star(pattern, at)) {
			after_star = ++at;
			retry = next;
			if (at == pattern.size)
				return true;
		} else if (item_take(pattern, &at, text.start[next])) {
			next++;
		} else if (after_star) {
			at = after_star;
			next = retry = retry_find(pattern.start[at], text, retry + 1);
		} else {
			return false;
		}
	}
	while (is_star(pattern, at))
		at++;
	return at == pattern.size;
}

bool glob_must_match(struct bytes pattern, struct bytes start)
{
	return pattern.size && is_star(pattern, pattern.size - 1) && glob_matches(pattern, start);
}

bool glob_must_fail(struct bytes pattern, struct bytes start)
{
	size_t at = 0;

	for (size_t next = 0; next < start.size && !is_star(pattern, at); next++)
		if (!item_take(pattern, &at, start.start[next]))
			return true;
	return at == pattern.size;
}

size_t glob_reach(struct bytes pattern)
{
	return pattern.size && memchr(pattern.start, '*', pattern.size - 1) ? SIZE_MAX
									    : pattern.size + 1;
}
