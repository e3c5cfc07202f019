#include "show/format/value/detail.h"

#include <signal.h>

#include "show/decode/decode.h"
#include "show/format/value/scalar.h"

static void signal_mask_add(struct buf *out, const uint8_t *bytes)
{
	uint64_t mask;

	memcpy(&mask, bytes, sizeof mask);

	bool is_most = __builtin_popcountll(mask) >= (NSIG - 1) * 2 / 3;

	buf_text(out, is_most ? "signalfd:~[" : "signalfd:[");
	for (mask = is_most ? ~mask : mask; mask;) {
		buf_text(out, signal_name(__builtin_ctzll(mask) + 1) + strlen("SIG"));
		mask &= mask - 1;
		if (mask)
			buf_char(out, ' ');
	}
	buf_char(out, ']');
}

void format_fd_detail(struct buf *out, const struct view *detail)
{
	if (detail->bytes[0] == DETAIL_SIGNALFD && detail->size == 1 + sizeof(uint64_t)) {
		signal_mask_add(out, detail->bytes + 1);
		return;
	}
	/* Its own quotes are escaped already. */
	for (size_t i = 1; i < detail->size; i++) {
		uint8_t byte = detail->bytes[i];

		if (byte == '"' || byte == '\\')
			buf_char(out, (char)byte);
		else
			format_escaped(out, &byte, 1, HEX_NONE, "");
	}
}

static void descriptor_add(struct buf *out, const struct style *style, const struct value *value)
{
	static const char deleted[] = " (deleted)";
	size_t size = value->size, mark_size = sizeof deleted - 1;
	bool is_device = value->detail && value->detail->bytes[0] == DETAIL_DEVICE;
	bool is_deleted = !value->has_own_mark && size > mark_size &&
			  memcmp(value->bytes + size - mark_size, deleted, mark_size) == 0;

	buf_char(out, '<');
	if (!value->detail || is_device)
		format_escaped(out, value->bytes, size - (is_deleted ? mark_size : 0), style->hex,
			       "<>");
	if (is_device)
		buf_char(out, '<');
	if (value->detail)
		format_fd_detail(out, value->detail);
	if (value->pidfd_target)
		format_pid_name(out, value->pidfd_target);
	buf_text(out, is_device ? ">>" : ">");
	if (is_deleted)
		buf_text(out, deleted + 1);
}

void format_pid_name(struct buf *out, const struct view *pid)
{
	buf_char(out, '<');
	format_escaped(out, pid->bytes + sizeof(int32_t), pid->size - sizeof(int32_t), HEX_NONE,
		       "<>");
	buf_char(out, '>');
}

static void pid_add(struct buf *out, const struct style *style, const struct value *value)
{
	const struct view *pid = value->detail;
	int32_t ours;

	memcpy(&ours, pid->bytes, sizeof ours);
	if (style->pid_names && !value->is_group)
		format_pid_name(out, pid);
	if (style->pid_translation && ours && ours != (int32_t)value->number)
		buf_printf(out, " /* %d in strace's PID NS */", ours);
}

void format_detail(struct buf *out, const struct style *style, const struct value *value)
{
	if (value->format == NUMBER_PID)
		pid_add(out, style, value);
	else
		descriptor_add(out, style, value);
}
