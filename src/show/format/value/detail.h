/* What -y, -yy and -Y add after a descriptor or a process id. All of it is untrusted. */
#ifndef STRATA_FORMAT_VALUE_DETAIL_H
#define STRATA_FORMAT_VALUE_DETAIL_H

#include "core/base/buf.h"
#include "event.h"
#include "show/decode/sink.h"
#include "show/decode/style.h"

/* For a VALUE_NUMBER that has a path or a detail. */
void format_detail(struct buf *out, const struct style *style, const struct value *value);

/* An ATTRIBUTE_FD_DETAIL, without brackets. */
void format_fd_detail(struct buf *out, const struct view *detail);

/* The `<name>` of an ATTRIBUTE_PID. */
void format_pid_name(struct buf *out, const struct view *pid);

#endif
