// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* ETS, PFC, rate caps, the DSCP table and the DCBX mode. */
#include "rocelab.h"

#define KBPS_PER_GBPS 1000000ULL
#define DIALECTS (DCB_CAP_DCBX_VER_CEE | DCB_CAP_DCBX_VER_IEEE)

void lab_dcb_init(struct lab_port *port)
{
	int index;

	port->ets.ets_cap = LAB_PRIORITIES;
	for (index = 0; index < LAB_PRIORITIES; index++) {
		port->ets.tc_tsa[index] = IEEE_8021QAZ_TSA_VENDOR;
		port->ets.prio_tc[index] = index < 2 ? 1 - index : index;
	}
	for (index = 0; index < LAB_DSCPS; index++)
		port->dscp_priority[index] = index >> 3;
	port->cable_metres = 7;
	port->host_dcbx = true;
}

static struct lab_port *port_of(struct net_device *netdev)
{
	return netdev_priv(netdev);
}

static int get_ets(struct net_device *netdev, struct ieee_ets *ets)
{
	*ets = port_of(netdev)->ets;
	return 0;
}

/* Willing, the receive weights and the recommendations are dropped, and so is the weight of a non-ETS class. */
static int set_ets(struct net_device *netdev, struct ieee_ets *wanted)
{
	struct ieee_ets ets = { .ets_cap = LAB_PRIORITIES };
	bool has_ets_class = false;
	int index, sum = 0;

	LAB_WRITE();
	for (index = 0; index < LAB_PRIORITIES; index++) {
		if (wanted->prio_tc[index] >= LAB_PRIORITIES)
			return -EINVAL;
		if (wanted->tc_tsa[index] == IEEE_8021QAZ_TSA_CB_SHAPER)
			return -EOPNOTSUPP;
		ets.prio_tc[index] = wanted->prio_tc[index];
		ets.tc_tsa[index] = wanted->tc_tsa[index];
		if (ets.tc_tsa[index] == IEEE_8021QAZ_TSA_ETS) {
			has_ets_class = true;
			ets.tc_tx_bw[index] = wanted->tc_tx_bw[index];
			sum += ets.tc_tx_bw[index];
		}
	}
	if (has_ets_class && sum != 100)
		return -EINVAL;
	port_of(netdev)->ets = ets;
	return 0;
}

static int get_maxrate(struct net_device *netdev, struct ieee_maxrate *maxrate)
{
	*maxrate = port_of(netdev)->maxrate;
	return 0;
}

/* The hardware holds one byte, in steps of 100 Mbit/s or of 1 Gbit/s. */
static int set_maxrate(struct net_device *netdev, struct ieee_maxrate *wanted)
{
	struct ieee_maxrate maxrate;
	int index;

	LAB_WRITE();
	for (index = 0; index < LAB_PRIORITIES; index++) {
		u64 kbps = wanted->tc_maxrate[index], step = KBPS_PER_GBPS / 10;

		if (kbps > 255 * KBPS_PER_GBPS)
			return -EINVAL;
		if (kbps > 255 * step)
			step = KBPS_PER_GBPS;
		maxrate.tc_maxrate[index] = kbps ? max(kbps / step, 1ULL) * step : 0;
	}
	port_of(netdev)->maxrate = maxrate;
	return 0;
}

static int get_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct lab_port *port = port_of(netdev);
	int index;

	pfc->pfc_cap = LAB_PRIORITIES;
	pfc->pfc_en = port->pfc_mask;
	pfc->delay = port->cable_metres;
	for (index = 0; index < LAB_PRIORITIES; index++) {
		pfc->requests[index] = port->counters.priority[index].pause[LAB_TX];
		pfc->indications[index] = port->counters.priority[index].pause[LAB_RX];
	}
	return 0;
}

/* The mask and the flap come before the buffers are checked, so a refusal can leave the mask changed. */
static int set_pfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct lab_port *port = port_of(netdev);
	u16 metres = pfc->delay > 0 && pfc->delay < 1000 ? pfc->delay : port->cable_metres;
	bool is_new_mask = pfc->pfc_en != port->pfc_mask;
	int error;

	LAB_WRITE();
	if (is_new_mask) {
		port->pfc_mask = pfc->pfc_en;
		port->pause[LAB_RX] = port->pause[LAB_TX] = false;
		lab_flap(port);
	} else if (metres == port->cable_metres) {
		return 0;
	}
	error = lab_buffer_follow_pfc(port, metres);
	if (!error)
		port->cable_metres = metres;
	return error;
}

static bool is_dscp_entry(const struct dcb_app *app)
{
	return app->selector == IEEE_8021QAZ_APP_SEL_DSCP && app->protocol < LAB_DSCPS &&
	       app->priority < LAB_PRIORITIES;
}

/* An entry replaces its DSCP's old one. Having any entry is what trusting DSCP means. */
static int add_app(struct net_device *netdev, struct dcb_app *app)
{
	struct lab_port *port = port_of(netdev);
	struct dcb_app old = *app;

	LAB_WRITE();
	if (!is_dscp_entry(app))
		return -EINVAL;
	old.priority = port->dscp_priority[app->protocol];
	dcb_ieee_delapp(netdev, &old);
	port->dscp_priority[app->protocol] = app->priority;
	port->dscps_with_entry |= BIT_ULL(app->protocol);
	return dcb_ieee_setapp(netdev, app);
}

/* The DSCP goes to priority 0, not back to its default. */
static int delete_app(struct net_device *netdev, struct dcb_app *app)
{
	struct lab_port *port = port_of(netdev);
	int error;

	LAB_WRITE();
	if (!is_dscp_entry(app))
		return -EINVAL;
	error = dcb_ieee_delapp(netdev, app);
	if (error)
		return error;
	port->dscp_priority[app->protocol] = 0;
	port->dscps_with_entry &= ~BIT_ULL(app->protocol);
	return 0;
}

static int get_buffer(struct net_device *netdev, struct dcbnl_buffer *buffer)
{
	*buffer = port_of(netdev)->buffer;
	return 0;
}

static int set_buffer(struct net_device *netdev, struct dcbnl_buffer *buffer)
{
	LAB_WRITE();
	return lab_buffer_set(port_of(netdev), buffer);
}

static u8 get_dcbx(struct net_device *netdev)
{
	return DIALECTS | (port_of(netdev)->host_dcbx ? DCB_CAP_DCBX_HOST : 0);
}

/* Only 0 hands DCBX to the firmware: the value that firmware mode reads as is refused. */
static u8 set_dcbx(struct net_device *netdev, u8 mode)
{
	int status;

	if (lab_intercept_write(&status))
		return status != 0;
	if (mode & DCB_CAP_DCBX_LLD_MANAGED || (mode && !(mode & DCB_CAP_DCBX_HOST)))
		return 1;
	port_of(netdev)->host_dcbx = mode != 0;
	return 0;
}

/* The rest is what lldpad asks before it takes a device on. */

static u8 get_state(struct net_device *netdev)
{
	return 1;
}

static u8 set_state(struct net_device *netdev, u8 state)
{
	return 0;
}

static u8 set_all(struct net_device *netdev)
{
	return 0;
}

static void get_permanent_address(struct net_device *netdev, u8 *address)
{
	memcpy(address, netdev->perm_addr, netdev->addr_len);
}

static u8 get_capability(struct net_device *netdev, int id, u8 *value)
{
	if (id == DCB_CAP_ATTR_DCBX)
		*value = get_dcbx(netdev);
	else if (id == DCB_CAP_ATTR_PG_TCS || id == DCB_CAP_ATTR_PFC_TCS)
		*value = BIT(LAB_PRIORITIES - 1);
	else
		*value = id == DCB_CAP_ATTR_PG || id == DCB_CAP_ATTR_PFC;
	return 0;
}

static int get_class_count(struct net_device *netdev, int id, u8 *count)
{
	*count = LAB_PRIORITIES;
	return 0;
}

const struct dcbnl_rtnl_ops lab_dcb_ops = {
	.ieee_getets = get_ets,
	.ieee_setets = set_ets,
	.ieee_getmaxrate = get_maxrate,
	.ieee_setmaxrate = set_maxrate,
	.ieee_getpfc = get_pfc,
	.ieee_setpfc = set_pfc,
	.ieee_setapp = add_app,
	.ieee_delapp = delete_app,
	.dcbnl_getbuffer = get_buffer,
	.dcbnl_setbuffer = set_buffer,
	.getdcbx = get_dcbx,
	.setdcbx = set_dcbx,
	.getstate = get_state,
	.setstate = set_state,
	.setall = set_all,
	.getpermhwaddr = get_permanent_address,
	.getcap = get_capability,
	.getnumtcs = get_class_count,
};
