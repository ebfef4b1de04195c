/*
 * Checksum and TCP segmentation offload (virtio 1.2, 5.1.6). A packet is a header and an Ethernet frame. It crosses the
 * switch unfinished, and the receiver's core finishes only what its own driver cannot take.
 */
#pragma once

#include "base/util.h"

enum {
	NET_F_CSUM = 0,
	NET_F_GUEST_CSUM = 1,
	NET_F_GUEST_TSO4 = 7,
	NET_F_GUEST_TSO6 = 8,
	NET_F_HOST_TSO4 = 11,
	NET_F_HOST_TSO6 = 12,
	NET_F_MRG_RXBUF = 15,

	NET_HDR_F_NEEDS_CSUM = 1,
	NET_HDR_GSO_NONE = 0,
	NET_HDR_GSO_TCPV4 = 1,
	NET_HDR_GSO_TCPV6 = 4,
};

/* Packed, as a segment starts at any byte. */
struct __attribute__((packed)) net_header {
	uint8_t flags;
	uint8_t gso_type;
	uint16_t hdr_len;
	uint16_t gso_size;
	uint16_t csum_start;
	uint16_t csum_offset;
	uint16_t num_buffers;
};

enum : uint32_t {
	MAC_SIZE = 6,
	ETHERNET_HEADER_SIZE = 14,
	NET_MIN_PACKET = sizeof(struct net_header) + ETHERNET_HEADER_SIZE,
	NET_MAX_PACKET = NET_MIN_PACKET + 8 + 40 + UINT16_MAX, /* two VLAN tags, and the longest IPv6 packet */
	NET_HEAD_SIZE = 256, /* all headers of a packet that is to be segmented lie within this */
};

/*
 * Checks the header that a guest with these features wrote, and leaves only what another may see. `head` has the first
 * NET_HEAD_SIZE bytes of a packet of at least NET_MIN_PACKET. The functions below take only packets that have passed.
 */
[[nodiscard]] bool net_check_header(uint8_t *head, uint32_t size, uint64_t features);

/* For a packet that needs a checksum, and no segmentation. */
void net_finish_checksum(uint8_t *packet, uint32_t size);

struct net_segmenter {
	uint8_t *packet;
	uint32_t payload_size;
	uint32_t done;
	uint32_t count;
	uint8_t headers[NET_HEAD_SIZE];
};

void net_start_segments(struct net_segmenter *segmenter, uint8_t *packet, uint32_t size);
/* Makes the next one in place, over the one before it; it needs a checksum. Null after the last. */
uint8_t *net_next_segment(struct net_segmenter *segmenter, uint32_t *size);
