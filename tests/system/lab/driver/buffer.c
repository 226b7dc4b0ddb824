// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Receive buffers: the firmware sizes them until software writes them, and then the headroom formula applies. */
#include "rocelab.h"

#define CELL 128
#define TOTAL 1027712

/* As published dumps show: once PFC is on, its priorities get the second buffer. */
static void lay_out_as_firmware(struct lab_port *port)
{
	int priority;

	for (priority = 0; priority < LAB_PRIORITIES; priority++)
		port->buffer.prio2buffer[priority] = port->pfc_mask >> priority & 1;
	port->buffer.buffer_size[0] = port->pfc_mask ? 130944 : 262016;
	port->buffer.buffer_size[1] = port->pfc_mask ? 262016 : 0;
}

void lab_buffer_init(struct lab_port *port)
{
	port->buffer.total_size = TOTAL;
	lay_out_as_firmware(port);
}

static u32 smallest_lossless_size(const struct lab_port *port, u16 cable_metres)
{
	const struct net_device *netdev = port->netdev;
	u32 speed = max(netif_carrier_ok(netdev) ? port->speed_mbps : 0, 40000U);
	u32 headroom = (301 + 216 * cable_metres / 100) * speed / 1000 + 272 * netdev->mtu / 100;

	return headroom + max(netdev->max_mtu, 9216U) + CELL;
}

/* `empty_error` is for a lossless buffer of no size, which only a write of sizes calls invalid. */
static int check_headroom(const struct lab_port *port, u8 lossless, u16 cable_metres, const u8 *prio2buffer,
			  const u32 *sizes, int empty_error)
{
	int priority;

	for (priority = 0; priority < LAB_PRIORITIES; priority++) {
		u32 size = sizes[prio2buffer[priority]];

		if (lossless & BIT(priority) && size < smallest_lossless_size(port, cable_metres))
			return size ? -ENOMEM : empty_error;
	}
	return 0;
}

int lab_buffer_follow_pfc(struct lab_port *port, u16 cable_metres)
{
	const struct dcbnl_buffer *now = &port->buffer;

	if (port->software_owns_buffers)
		return check_headroom(port, port->pfc_mask, cable_metres, now->prio2buffer, now->buffer_size, -ENOMEM);
	lay_out_as_firmware(port);
	return 0;
}

int lab_buffer_set(struct lab_port *port, const struct dcbnl_buffer *wanted)
{
	struct dcbnl_buffer *now = &port->buffer;
	bool remaps = memcmp(now->prio2buffer, wanted->prio2buffer, sizeof(now->prio2buffer));
	bool resizes = memcmp(now->buffer_size, wanted->buffer_size, sizeof(now->buffer_size));
	bool has_global_pause = port->pause[LAB_RX] || port->pause[LAB_TX];
	u8 lossless = remaps && has_global_pause ? 0xff : port->pfc_mask;
	u64 sum = 0;
	int index, error;

	if (!remaps && !resizes)
		return 0;
	port->software_owns_buffers = true;
	if (remaps) {
		/* Against the old sizes, and it stays even if the new ones are then refused. */
		error = check_headroom(port, lossless, port->cable_metres, wanted->prio2buffer, now->buffer_size, -ENOMEM);
		if (error)
			return error;
		memcpy(now->prio2buffer, wanted->prio2buffer, sizeof(now->prio2buffer));
	}
	for (index = 0; index < DCBX_MAX_BUFFERS; index++)
		sum += wanted->buffer_size[index];
	if (sum > TOTAL)
		return -EINVAL;
	error = check_headroom(port, lossless, port->cable_metres, now->prio2buffer, wanted->buffer_size, -EINVAL);
	for (index = 0; index < DCBX_MAX_BUFFERS && !error; index++)
		now->buffer_size[index] = rounddown(wanted->buffer_size[index], CELL);
	return error;
}
