#include "core/event/attributes.h"

#include "core/base/path.h"

bool fd_path_has_own_mark(struct captured *captured, enum phase phase, int64_t fd, struct view link)
{
	if (link.error || path_link_length((const char *)link.bytes, link.size) == link.size)
		return false;

	struct view attribute = captured_attribute(captured, phase, ATTRIBUTE_FD_LINKED, fd);

	return attribute.size && attribute.bytes[0];
}

struct view fd_path_attribute(struct captured *captured, enum phase phase, int64_t fd)
{
	struct view link = captured_attribute(captured, phase, ATTRIBUTE_FD_PATH, fd);

	if (!fd_path_has_own_mark(captured, phase, fd, link))
		link.size = path_link_length((const char *)link.bytes, link.size);
	return link;
}
