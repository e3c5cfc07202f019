#include "show/export/ledger.h"

#include <stdlib.h>
#include <string.h>

/* What a thread has done since its time last moved under a heading. */
struct account {
	struct tree *tree;
	char name[THREAD_NAME_SIZE], process_name[THREAD_NAME_SIZE];
	bool is_unnamed; /* It still has the name that it was born with, or that exec gave it. */
	bool is_in_exec; /* Its execve has yet to return, and counts under the old name. */
};

static struct account *account_of(struct ledger *ledger, int32_t tid)
{
	struct account *account = map_get(&ledger->accounts, tid);

	if (account)
		return account;
	account = xcalloc(1, sizeof *account);
	account->tree = tree_new(ledger->tree->has_stacks);
	account->tree->stage = ledger;
	/* The headings count toward the limit on depth. */
	account->tree->nodes.items[TREE_ROOT].depth = 1 + ledger->names_processes;
	map_put(&ledger->accounts, tid, account);
	return account;
}

static void account_settle(struct ledger *ledger, struct account *account)
{
	uint32_t above = ledger->names_processes
				 ? tree_child(ledger->tree, TREE_ROOT, account->process_name, "")
				 : TREE_ROOT;

	tree_pour(account->tree, ledger->tree, tree_child(ledger->tree, above, account->name, ""));
}

/* `account` may be NULL. */
static void account_close(struct ledger *ledger, struct account *account)
{
	if (!account)
		return;
	account_settle(ledger, account);
	tree_free(account->tree);
	free(account);
}

static void account_rename(struct ledger *ledger, struct account *account,
			   const struct member *thread)
{
	memcpy(account->process_name, thread->process_name, THREAD_NAME_SIZE);
	if (strcmp(account->name, thread->name) == 0)
		return;
	if (account->name[0] && !account->is_unnamed)
		account_settle(ledger, account);
	if (account->name[0])
		account->is_unnamed = false;
	memcpy(account->name, thread->name, THREAD_NAME_SIZE);
}

static void account_take(struct ledger *ledger, const struct member *thread,
			 const struct event *event)
{
	struct account *account = account_of(ledger, event->tid);

	if (event->type == EVENT_ATTACH)
		account->is_unnamed = event->attach.cause == ATTACH_BORN ||
				      event->attach.cause == ATTACH_LAUNCHED;
	account->is_in_exec |= event->type == EVENT_EXEC || event->type == EVENT_SUPERSEDED;
	if (thread->is_renamed && !account->is_in_exec)
		account_rename(ledger, account, thread);
	tree_take(account->tree, TREE_ROOT, event);
	if (!account->is_in_exec || thread->innermost || event->type == EVENT_SUPERSEDED)
		return;
	account_settle(ledger, account);
	*account = (struct account){ account->tree, .is_unnamed = true };
	account_rename(ledger, account, thread);
}

static void ledger_finish(struct ledger *ledger)
{
	MAP_FOR_EACH (entry, &ledger->accounts)
		account_close(ledger, entry->value);
	map_free(&ledger->accounts);
	tree_finish(ledger->tree);
}

void ledger_take(struct ledger *ledger, const struct member *thread, const struct event *event)
{
	if (event->type == EVENT_SUPERSEDED) {
		struct account *heir = map_remove(&ledger->accounts, event->former_tid);

		account_close(ledger, map_remove(&ledger->accounts, event->tid));
		if (heir)
			map_put(&ledger->accounts, event->tid, heir);
	}
	if (event->type == EVENT_END)
		ledger_finish(ledger);
	else if (event->type != EVENT_START)
		account_take(ledger, thread, event);
	if (event->type == EVENT_EXITED || event->type == EVENT_DETACH)
		account_close(ledger, map_remove(&ledger->accounts, event->tid));
}

void ledger_count(struct ledger *ledger, const struct member *thread, const char *name)
{
	struct tree *tree = account_of(ledger, thread->tid)->tree;
	uint32_t around = thread->innermost ? tree_node_of(tree, thread->innermost) : TREE_ROOT;
	uint32_t node = tree_child(tree, around, name, "");

	tree->nodes.items[node].calls++;
}
