// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The inbox driver's DCQCN files. They have no range checks: a value is cut to the width of its field. */
#include <linux/module.h>

#include "rocelab.h"

enum { CNP_PRIORITY, CNP_PRIORITY_MODE };

static const struct {
	const char *name;
	u8 bits;
	u32 initial;
} parameters[LAB_DCQCN_PARAMETERS] = {
	[CNP_PRIORITY] = { "np_cnp_prio", 3, 6 },
	[CNP_PRIORITY_MODE] = { "np_cnp_prio_mode", 1, 0 },
	{ "np_cnp_dscp", 6, 48 },
	{ "np_min_time_between_cnps", 17, 4 },
	{ "rp_clamp_tgt_rate", 1, 0 },
	{ "rp_clamp_tgt_rate_ati", 1, 1 },
	{ "rp_time_reset", 17, 300 },
	{ "rp_byte_reset", 15, 32767 },
	{ "rp_threshold", 5, 1 },
	{ "rp_ai_rate", 17, 5 },
	{ "rp_hai_rate", 17, 50 },
	{ "rp_max_rate", 32, 0 },
	{ "rp_min_rate", 32, 1 },
	{ "rp_min_dec_fac", 8, 50 },
	{ "rp_gd", 4, 11 },
	{ "rp_rate_to_set_on_first_cnp", 32, 0 },
	{ "rp_dce_tcp_g", 10, 1019 },
	{ "rp_dce_tcp_rtt", 17, 1 },
	{ "rp_rate_reduce_monitor_period", 32, 4 },
	{ "rp_initial_alpha_value", 10, 1023 },
};

static int get_parameter(void *data, u64 *value)
{
	*value = ((struct lab_dcqcn_value *)data)->value;
	return 0;
}

static int set_parameter(void *data, u64 value)
{
	struct lab_dcqcn_value *own = data, *all = own->port->dcqcn;
	int index = own - all;

	LAB_WRITE();
	/* These two are written together, so setting either clears the other. */
	if (index == CNP_PRIORITY || index == CNP_PRIORITY_MODE)
		all[CNP_PRIORITY].value = all[CNP_PRIORITY_MODE].value = 0;
	own->value = value & (BIT_ULL(parameters[index].bits) - 1);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(parameter_file, get_parameter, set_parameter, "%llu\n");

void lab_dcqcn_init(struct lab_port *port, struct dentry *folder)
{
	int index;

	for (index = 0; index < LAB_DCQCN_PARAMETERS; index++) {
		port->dcqcn[index] = (struct lab_dcqcn_value){ port, parameters[index].initial };
		debugfs_create_file_unsafe(parameters[index].name, 0600, folder, &port->dcqcn[index], &parameter_file);
	}
}
