/* Reads a socket's ATTRIBUTE_FD_DETAIL, which is all that a run saved with -yy may have of it. */
#ifndef STRATA_REPORT_MODEL_SOCKET_DETAIL_H
#define STRATA_REPORT_MODEL_SOCKET_DETAIL_H

#include "show/report/model/sockets.h"

/* Fills in the protocol and the addresses. False if the detail names no protocol that is known. */
bool socket_of_detail(struct view detail, struct socket *socket, bool *has_peer);

#endif
