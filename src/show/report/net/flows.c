#include "show/report/net/flows.h"

#include <stdlib.h>

enum { PROGRAMS_MAX = 16, PROGRAMS_SHOWN = 3, FLOWS_SHOWN = 12 };

/* Linux picks ports from here up, unless it was set otherwise. */
enum { PICKED_PORTS_START = 32768 };

static const char *const role_names[] = {
	[ROLE_NONE] = "unconnected",  [ROLE_CLIENT] = "outgoing", [ROLE_ACCEPTED] = "incoming",
	[ROLE_LISTENER] = "listener", [ROLE_BOUND] = "bound",     [ROLE_PAIR] = "pair",
	[ROLE_FOUND] = "connected",
};

struct flow *flows_find(struct flows *flows, const struct socket *socket,
			const struct address *peer)
{
	enum socket_role role = socket->role;
	bool serves = role == ROLE_ACCEPTED || role == ROLE_LISTENER || role == ROLE_BOUND ||
		      (role == ROLE_FOUND && socket->local.port < PICKED_PORTS_START &&
		       peer->port >= PICKED_PORTS_START);
	char *key = xasprintf("%d %s %s %s %u", role, socket_protocol(socket),
			      serves ? address_text(&socket->local).text : "",
			      serves && !peer->is_inet ? "" : peer->host, serves ? 0 : peer->port);
	struct flow *flow = ledger_record(&flows->ledger, key, sizeof *flow);

	free(key);
	if (!flow->protocol)
		*flow = (struct flow){ role, socket_protocol(socket), socket->local, *peer,
				       .order = flows->ledger.records.count };
	if (flow->peer.port != peer->port)
		flow->peer.port = 0;
	return flow;
}

static void address_narrow(struct address *common, const struct address *address)
{
	if (strcmp(common->host, address->host) != 0)
		*common = (struct address){ 0 };
	else if (common->port != address->port)
		common->port = 0;
}

void flow_join(struct flow *flow, const struct socket *socket, const struct address *peer)
{
	flow->sockets++;
	flow->open_before += socket->was_open;
	address_narrow(&flow->local, &socket->local);
	address_narrow(&flow->peer, peer);
}

void flow_add_program(struct flows *flows, struct flow *flow, const char *name)
{
	VEC_FOR_EACH (known, &flow->programs)
		if (strcmp(*known, name) == 0)
			return;
	if (flow->programs.count < PROGRAMS_MAX)
		VEC_PUSH(&flow->programs, intern_string(&flows->texts, name));
}

static uint64_t flow_traffic(const struct flow *flow)
{
	return flow->bytes[SENT] + flow->bytes[RECEIVED];
}

static bool flow_has_trouble(const struct flow *flow)
{
	return flow->errors.count || flow->unfinished;
}

/* The network before local sockets; in each, trouble first, and then by traffic. */
static int flow_compare(const void *one_slot, const void *other_slot)
{
	const struct flow *one = *(struct flow *const *)one_slot;
	const struct flow *other = *(struct flow *const *)other_slot;
	int order = larger_first(one->peer.is_inet || one->local.is_inet,
				 other->peer.is_inet || other->local.is_inet);

	if (!order && one->peer.is_inet)
		order = larger_first(flow_has_trouble(one), flow_has_trouble(other));
	if (!order)
		order = larger_first(flow_traffic(one), flow_traffic(other));
	return order ? order : larger_first(other->order, one->order);
}

static void address_print_json(struct answer *answer, const char *key,
			       const struct address *address)
{
	if (!address_is_set(address))
		return;
	answer_nest(answer, key, '{');
	answer_string(answer, address->is_inet ? "host" : "path", address->host);
	if (address->port)
		answer_number(answer, "port", address->port);
	answer_unnest(answer, '}');
}

static void count_print_json(struct answer *answer, const char *key, uint64_t count)
{
	if (count)
		answer_number(answer, key, (int64_t)count);
}

static void flow_print_json(const struct flow *flow, struct answer *answer)
{
	answer_open(answer, flow->role == ROLE_LISTENER ? "listener" : "connection");
	answer_string(answer, "protocol", flow->protocol);
	answer_string(answer, "role", role_names[flow->role]);
	address_print_json(answer, "local", &flow->local);
	address_print_json(answer, "peer", &flow->peer);
	answer_string(answer, "peer_name", flow->peer_name);
	answer_number(answer, "sockets", (int64_t)flow->sockets);
	count_print_json(answer, "open_before", flow->open_before);
	count_print_json(answer, "accepted", flow->accepted);
	answer_number(answer, "sent", (int64_t)flow->bytes[SENT]);
	answer_number(answer, "received", (int64_t)flow->bytes[RECEIVED]);
	count_print_json(answer, "connect_ns", flow->connect_ns);
	count_print_json(answer, "connect_max_ns", flow->connect_max_ns);
	count_print_json(answer, "unfinished", flow->unfinished);
	failures_print_json(&flow->errors, answer);
	answer_nest(answer, "programs", '[');
	VEC_FOR_EACH (program, &flow->programs)
		answer_string(answer, NULL, *program);
	answer_unnest(answer, ']');
	answer_close(answer);
}

static void address_print(struct answer *answer, const char *before, const struct address *address)
{
	if (!address_is_set(address))
		return;
	buf_text(answer->out, before);
	answer_text(answer, address_text(address).text);
}

static void ends_print(const struct flow *flow, struct answer *answer)
{
	bool is_outgoing = flow->role == ROLE_CLIENT || flow->role == ROLE_NONE;
	bool is_plain = flow->role == ROLE_LISTENER || !address_is_set(&flow->peer);

	buf_printf(answer->out, "%s%s", flow->protocol, flow->role == ROLE_PAIR ? " pair" : "");
	address_print(answer,
		      is_outgoing                   ? " to "
		      : flow->role == ROLE_ACCEPTED ? " from "
						    : " with ",
		      &flow->peer);
	if (flow->peer_name) {
		buf_text(answer->out, " (");
		answer_text(answer, flow->peer_name);
		buf_char(answer->out, ')');
	}
	if (!is_outgoing || flow->local.port || !flow->local.is_inet)
		address_print(answer, is_outgoing && !is_plain ? " from " : " on ", &flow->local);
}

static void details_print(const struct flow *flow, struct answer *answer)
{
	struct buf *out = answer->out;
	size_t shown = answer_shown(answer, flow->programs.count, PROGRAMS_SHOWN);

	if (flow->connects > 1)
		buf_printf(out, "; connect %s, at most %s",
			   duration_text(flow->connect_ns / flow->connects).text,
			   duration_text(flow->connect_max_ns).text);
	else if (flow->connects)
		buf_printf(out, "; connect %s", duration_text(flow->connect_ns).text);
	VEC_FOR_EACH (error, &flow->errors) {
		buf_printf(out, "; %s in %s", error_text(error->error).text, error->call);
		if (error->count > 1 || flow->sockets > 1)
			buf_printf(out, " (%ju)", (uintmax_t)error->count);
	}
	if (flow->unfinished)
		buf_printf(out, "; %ju not seen to connect", (uintmax_t)flow->unfinished);
	if (flow->open_before == flow->sockets)
		buf_text(out, "; already open");
	else if (flow->open_before)
		buf_printf(out, "; %ju already open", (uintmax_t)flow->open_before);
	for (size_t i = 0; i < shown; i++) {
		buf_text(out, i ? ", " : "  [");
		answer_text(answer, flow->programs.items[i]);
	}
	buf_text(out, shown < flow->programs.count ? ", ...]\n" : shown ? "]\n" : "\n");
}

static void flow_print(const struct flow *flow, struct answer *answer)
{
	if (flow->role == ROLE_LISTENER)
		buf_printf(answer->out, "  %8ju  ", (uintmax_t)flow->accepted);
	else
		buf_printf(answer->out, "  %8ju %9s %9s  ", (uintmax_t)flow->sockets,
			   size_text(flow->bytes[SENT]).text,
			   size_text(flow->bytes[RECEIVED]).text);
	ends_print(flow, answer);
	details_print(flow, answer);
}

static size_t list_print(const struct flows *flows, struct answer *answer, bool listeners)
{
	size_t count = 0, printed = 0;

	VEC_FOR_EACH (record, &flows->ledger.records)
		count += (((struct flow *)*record)->role == ROLE_LISTENER) == listeners;

	size_t shown = answer_shown(answer, count, FLOWS_SHOWN);

	if (count)
		answer_heading(answer, listeners ? "  accepted  listener"
						 : "   sockets      sent  received  connection");
	VEC_FOR_EACH (record, &flows->ledger.records) {
		const struct flow *flow = *record;

		if ((flow->role == ROLE_LISTENER) == listeners && printed++ < shown)
			(answer->json ? flow_print_json : flow_print)(flow, answer);
	}
	answer_more(answer, count - shown);
	return shown;
}

size_t flows_print(struct flows *flows, struct answer *answer)
{
	ledger_sort(&flows->ledger, flow_compare);

	size_t listeners = list_print(flows, answer, true);

	return listeners + list_print(flows, answer, false);
}
