#include "show/filter/flight/trigger.h"

#include "core/event/call.h"
#include "core/event/names.h"
#include "show/decode/decode.h"

enum verdict { VERDICT_UNKNOWN, VERDICT_NAMED, VERDICT_NOT_NAMED };

static bool is_named(struct trigger *trigger, const struct call *call, uint64_t number)
{
	uint8_t unkept = VERDICT_UNKNOWN, *verdict = &unkept;

	if (call->symbol) {
		VEC_REACH(&trigger->symbol_verdicts, call->symbol->id);
		verdict = &trigger->symbol_verdicts.items[call->symbol->id];
	} else if (syscall_name(call->abi, number)) {
		verdict = &trigger->syscall_verdicts[call->abi][number];
	}
	if (*verdict == VERDICT_UNKNOWN) {
		struct candidate candidate = { decode_name(call), NULL,
					       call->symbol ? call->symbol->module : "", true };

		*verdict = nameset_match(trigger->names, &candidate) ? VERDICT_NAMED
								     : VERDICT_NOT_NAMED;
	}
	return *verdict == VERDICT_NAMED;
}

static bool has_call(struct trigger *trigger, const struct call *call)
{
	uint64_t number = call->symbol ? 0 : call_effective_number(call);

	return (trigger->names && is_named(trigger, call, number)) ||
	       (!call->symbol && syscall_set_has(&trigger->syscalls, call->abi, number));
}

bool trigger_fires(struct trigger *trigger, const struct event *event)
{
	if (event->type == EVENT_ENTER || event->type == EVENT_EXIT)
		return has_call(trigger, event->call) != trigger->is_negated;
	return event->type == EVENT_SIGNAL && trigger->signals &&
	       signal_set_has(trigger->signals, event->signal);
}

void trigger_report(struct trigger *trigger)
{
	if (trigger->names && !trigger->is_negated)
		nameset_report_unmatched(
			trigger->names, "traced call for --dump-on",
			"name a signal, or a call that is made and passes the filters");
}
