// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Faults on demand, through /sys/kernel/debug/rocelab. Writes are counted over all ports, and 0 disarms.
 *
 *   writes        how many writes the driver has seen
 *   refuse_write  N: the Nth write from now fails with EIO, and so do the `refuse_more` after it
 *   ignore_write  N: the Nth write from now reports success and changes nothing
 *   kill_write    N: the process that makes the Nth write from now is killed once that write is done
 */
#include <linux/sched/signal.h>

#include "rocelab.h"

static u32 writes, refuse_write, refuse_more, ignore_write, kill_write;

void lab_faults_init(struct dentry *folder)
{
	debugfs_create_u32("writes", 0600, folder, &writes);
	debugfs_create_u32("refuse_write", 0600, folder, &refuse_write);
	debugfs_create_u32("refuse_more", 0600, folder, &refuse_more);
	debugfs_create_u32("ignore_write", 0600, folder, &ignore_write);
	debugfs_create_u32("kill_write", 0600, folder, &kill_write);
}

static bool is_due(u32 *countdown)
{
	return *countdown && --*countdown == 0;
}

/* Whether the write must return `status` without doing anything. */
bool lab_intercept_write(int *status)
{
	bool refuses = is_due(&refuse_write), ignores = is_due(&ignore_write);

	writes++;
	if (is_due(&kill_write))
		send_sig(SIGKILL, current, 1);
	if (refuses && refuse_more) {
		refuse_more--;
		refuse_write = 1;
	}
	*status = refuses ? -EIO : 0;
	return refuses || ignores;
}
