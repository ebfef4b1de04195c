#include "virtio/net/offload.h"

#include <string.h>

enum : uint32_t {
	ETHERNET_TYPE = 12,
	VLAN_TAG_SIZE = 4,
	MAX_VLAN_TAGS = 2,
	TYPE_IPV4 = 0x0800,
	TYPE_VLAN = 0x8100,
	TYPE_IPV6 = 0x86dd,
	TYPE_SERVICE_VLAN = 0x88a8,

	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_MIN_HEADER = 20,
	IPV6_LENGTH = 4,
	IPV6_HEADER = 40,
	PROTOCOL_TCP = 6,

	TCP_SEQUENCE = 4,
	TCP_DATA_OFFSET = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_MIN_HEADER = 20,
	TCP_FIN = 0x01,
	TCP_PSH = 0x08,
	TCP_CWR = 0x80,

	MIN_SEGMENT = 8, /* the least that Linux sends; it bounds a receiver's work on one packet */
};

typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned_t;

static uint32_t get16(const uint8_t *bytes)
{
	return (uint32_t)bytes[0] << 8 | bytes[1];
}

static void put16(uint8_t *bytes, uint32_t value)
{
	bytes[0] = (uint8_t)(value >> 8);
	bytes[1] = (uint8_t)value;
}

static uint32_t ip_offset(const uint8_t *frame)
{
	uint32_t at = ETHERNET_TYPE;

	for (uint32_t tags = 0; tags < MAX_VLAN_TAGS; tags++)
		if (get16(frame + at) == TYPE_VLAN || get16(frame + at) == TYPE_SERVICE_VLAN)
			at += VLAN_TAG_SIZE;
	return at + 2;
}

static bool ip_header_fits(const struct net_header *header, const uint8_t *frame, uint64_t features)
{
	uint32_t ip = ip_offset(frame);
	uint32_t type = get16(frame + ip - 2);

	if (header->csum_start < ip + IPV4_MIN_HEADER)
		return false;
	if (header->gso_type == NET_HDR_GSO_TCPV4)
		return features & BIT(NET_F_HOST_TSO4) && type == TYPE_IPV4 && frame[ip] >> 4 == 4 &&
		       header->csum_start == ip + (frame[ip] & 15U) * 4 && frame[ip + IPV4_PROTOCOL] == PROTOCOL_TCP;
	return header->gso_type == NET_HDR_GSO_TCPV6 && features & BIT(NET_F_HOST_TSO6) && type == TYPE_IPV6 &&
	       frame[ip] >> 4 == 6 && header->csum_start >= ip + IPV6_HEADER;
}

/* The driver's `hdr_len` is only a hint, so it is replaced. */
static bool check_segmentation(struct net_header *header, const uint8_t *frame, uint32_t frame_size, uint64_t features)
{
	/* At least a byte of payload follows. */
	uint64_t limit = min(frame_size - 1, NET_HEAD_SIZE - sizeof(*header));
	uint32_t tcp = header->csum_start;

	/* Linux takes the largest size for a mark of its own. */
	if (header->gso_size < MIN_SEGMENT || header->gso_size == UINT16_MAX || header->csum_offset != TCP_CHECKSUM ||
	    tcp + TCP_MIN_HEADER > limit || !ip_header_fits(header, frame, features))
		return false;
	header->hdr_len = (uint16_t)(tcp + (frame[tcp + TCP_DATA_OFFSET] >> 4) * 4U);
	return header->hdr_len >= tcp + TCP_MIN_HEADER && header->hdr_len <= limit;
}

bool net_check_header(uint8_t *head, uint32_t size, uint64_t features)
{
	struct net_header *header = (struct net_header *)head;
	uint32_t frame_size = size - (uint32_t)sizeof(*header);

	header->flags &= NET_HDR_F_NEEDS_CSUM;
	header->num_buffers = 0;
	if (!header->flags) {
		header->hdr_len = header->gso_size = header->csum_start = header->csum_offset = 0;
		return header->gso_type == NET_HDR_GSO_NONE;
	}
	/* A checksum that landed in the Ethernet header would forge the source address. */
	if (!(features & BIT(NET_F_CSUM)) || header->csum_start < ETHERNET_HEADER_SIZE + IPV4_MIN_HEADER ||
	    header->csum_offset % 2 || header->csum_start + header->csum_offset + 2U > frame_size)
		return false;
	if (header->gso_type != NET_HDR_GSO_NONE)
		return check_segmentation(header, head + sizeof(*header), frame_size, features);
	header->hdr_len = header->gso_size = 0;
	return true;
}

static uint32_t fold(uint64_t sum)
{
	sum = (sum & UINT32_MAX) + (sum >> 32);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint32_t)((sum & UINT16_MAX) + (sum >> 16));
}

/* RFC 1071: the sum may be taken in either byte order. */
static void put_checksum(uint8_t *field, const uint8_t *bytes, uint32_t size)
{
	uint64_t sum = 0;
	uint32_t at = 0;

	for (; size - at >= sizeof(unaligned_t); at += sizeof(unaligned_t))
		sum += *(const unaligned_t *)(bytes + at);
	for (; at < size; at++)
		sum += (uint32_t)bytes[at] << at % 2 * 8;

	uint32_t checksum = fold(sum) ^ UINT16_MAX;

	field[0] = (uint8_t)checksum;
	field[1] = (uint8_t)(checksum >> 8);
}

void net_finish_checksum(uint8_t *packet, uint32_t size)
{
	struct net_header *header = (struct net_header *)packet;
	uint32_t start = (uint32_t)sizeof(*header) + header->csum_start;
	uint8_t *field = packet + start + header->csum_offset;

	put_checksum(field, packet + start, size - start);
	/* Of the two ways to write zero, UDP reserves this one for "no checksum". */
	if (header->csum_offset != TCP_CHECKSUM && get16(field) == 0)
		put16(field, UINT16_MAX);
	header->flags = 0;
	header->csum_start = header->csum_offset = 0;
}

void net_start_segments(struct net_segmenter *segmenter, uint8_t *packet, uint32_t size)
{
	uint32_t headers_size = (uint32_t)sizeof(struct net_header) + ((struct net_header *)packet)->hdr_len;

	memcpy(segmenter->headers, packet, headers_size);
	segmenter->packet = packet;
	segmenter->payload_size = size - headers_size;
	segmenter->done = 0;
	segmenter->count = 0;
}

static void adjust_ip(const struct net_header *header, uint8_t *frame, uint32_t payload_size, uint32_t index)
{
	uint32_t offset = ip_offset(frame);
	uint32_t length = header->hdr_len - offset + payload_size;
	uint8_t *ip = frame + offset;

	if (header->gso_type == NET_HDR_GSO_TCPV6) {
		put16(ip + IPV6_LENGTH, length - IPV6_HEADER);
		return;
	}
	put16(ip + IPV4_LENGTH, length);
	put16(ip + IPV4_ID, get16(ip + IPV4_ID) + index);
	put16(ip + IPV4_CHECKSUM, 0);
	put_checksum(ip + IPV4_CHECKSUM, ip, header->csum_start - offset);
}

static void adjust_tcp(const struct net_segmenter *segmenter, uint8_t *tcp, uint32_t payload_size)
{
	uint32_t sequence = (get16(tcp + TCP_SEQUENCE) << 16 | get16(tcp + TCP_SEQUENCE + 2)) + segmenter->done;
	uint32_t shorter_by = fold(segmenter->payload_size - payload_size);

	put16(tcp + TCP_SEQUENCE, sequence >> 16);
	put16(tcp + TCP_SEQUENCE + 2, sequence);
	if (segmenter->done)
		tcp[TCP_FLAGS] &= (uint8_t)~TCP_CWR;
	if (segmenter->done + payload_size < segmenter->payload_size)
		tcp[TCP_FLAGS] &= (uint8_t)~(TCP_FIN | TCP_PSH);
	/* The field has the sum of the pseudo-header, and in that the whole packet's length. */
	put16(tcp + TCP_CHECKSUM, fold(get16(tcp + TCP_CHECKSUM) + (shorter_by ^ UINT16_MAX)));
}

uint8_t *net_next_segment(struct net_segmenter *segmenter, uint32_t *size)
{
	if (segmenter->done == segmenter->payload_size)
		return nullptr;

	const struct net_header *whole = (const struct net_header *)segmenter->headers;
	uint32_t headers_size = (uint32_t)sizeof(*whole) + whole->hdr_len;
	uint32_t payload_size = (uint32_t)min(whole->gso_size, segmenter->payload_size - segmenter->done);
	uint8_t *packet = segmenter->packet + segmenter->done;
	struct net_header *header = (struct net_header *)packet;

	memcpy(packet, segmenter->headers, headers_size);
	header->gso_type = NET_HDR_GSO_NONE;
	header->hdr_len = header->gso_size = 0;
	adjust_ip(whole, packet + sizeof(*whole), payload_size, segmenter->count++);
	adjust_tcp(segmenter, packet + sizeof(*whole) + whole->csum_start, payload_size);
	segmenter->done += payload_size;
	*size = headers_size + payload_size;
	return packet;
}
