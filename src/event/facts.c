#include "event/facts.h"

#include "base/path.h"

bool fd_path_has_own_mark(struct evidence *evidence, enum phase phase, int64_t fd, struct view link)
{
	if (link.error || path_link_length((const char *)link.bytes, link.size) == link.size)
		return false;

	struct view fact = evidence_fact(evidence, phase, FACT_FD_LINKED, fd);

	return fact.size && fact.bytes[0];
}

struct view fd_path_fact(struct evidence *evidence, enum phase phase, int64_t fd)
{
	struct view link = evidence_fact(evidence, phase, FACT_FD_PATH, fd);

	if (!fd_path_has_own_mark(evidence, phase, fd, link))
		link.size = path_link_length((const char *)link.bytes, link.size);
	return link;
}
