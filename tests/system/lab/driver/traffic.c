// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Carries frames to the other end of the cable, and counts them under the priority that each end gives them. */
#include <asm/unaligned.h>
#include <linux/if_vlan.h>
#include <net/dst.h>

#include "rocelab.h"

#define ROCE_PORT 4791

struct marking {
	u8 pcp;
	int dscp; /* Negative if it is not IP. */
	bool is_roce;
};

static struct marking read_marking(const struct sk_buff *skb)
{
	struct marking marking = { .dscp = -1 };
	u8 head[96] = { 0 };
	const u8 *ip = head + ETH_HLEN, *udp;
	u8 protocol;

	skb_copy_bits(skb, 0, head, min_t(unsigned int, skb->len, sizeof(head)));
	if (get_unaligned_be16(ip - 2) == ETH_P_8021Q) {
		marking.pcp = ip[0] >> 5;
		ip += VLAN_HLEN;
	}
	switch (get_unaligned_be16(ip - 2)) {
	case ETH_P_IP:
		marking.dscp = ip[1] >> 2;
		protocol = ip[9];
		udp = ip + (ip[0] & 0xf) * 4;
		break;
	case ETH_P_IPV6:
		marking.dscp = get_unaligned_be16(ip) >> 6 & 0x3f;
		protocol = ip[6];
		udp = ip + 40;
		break;
	default:
		return marking;
	}
	marking.is_roce = protocol == IPPROTO_UDP && get_unaligned_be16(udp + 2) == ROCE_PORT;
	return marking;
}

static void count(struct lab_port *port, enum lab_direction way, struct marking marking, unsigned int bytes)
{
	bool by_dscp = port->dscps_with_entry && marking.dscp >= 0;
	u8 priority = by_dscp ? port->dscp_priority[marking.dscp] : marking.pcp;

	port->counters.priority[priority].bytes[way] += bytes;
	port->counters.priority[priority].packets[way]++;
	if (marking.is_roce) {
		port->counters.rdma_bytes[way] += bytes;
		port->counters.rdma_packets[way]++;
	}
}

netdev_tx_t lab_transmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct lab_port *port = netdev_priv(netdev);
	struct marking marking = read_marking(skb);
	unsigned int bytes = skb->len + ETH_FCS_LEN;

	count(port, LAB_TX, marking, bytes);
	skb_orphan(skb);
	skb_dst_drop(skb);
	if (dev_forward_skb(port->peer->netdev, skb) == NET_RX_SUCCESS)
		count(port->peer, LAB_RX, marking, bytes);
	return NETDEV_TX_OK;
}
