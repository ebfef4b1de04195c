/* Any packet that passes the sender's check is safe for the receiver's core to finish, and keeps its addresses. */
SHRINK(NET_HEAD_SIZE, 88);
UNWIND(copy_head, 0, 89);
UNWIND(put_checksum, 0, 16);
UNWIND(put_checksum, 1, 4);

#include "virtio/net/offload.h"

#include <string.h>

static void copy_head(uint8_t *to, const uint8_t *from, size_t size)
{
	check(size <= NET_HEAD_SIZE, "the headers fit");
	for (size_t i = 0; i < NET_HEAD_SIZE; i++)
		if (i < size)
			to[i] = from[i];
}

#undef memcpy
#define memcpy copy_head

#include "virtio/net/offload.c"

enum : uint32_t {
	HEADER = sizeof(struct net_header),
	LONGEST = NET_HEAD_SIZE + 12,
};

static struct {
	uint8_t bytes[LONGEST];
} packet;

static struct net_header *const header = (struct net_header *)packet.bytes;

static uint32_t any_checked_packet(uint32_t longest)
{
	uint32_t size = any_below(longest + 1);

	havoc(packet);
	assume(size >= NET_MIN_PACKET);
	assume(net_check_header(packet.bytes, size, any(uint64_t)));
	return size;
}

PROOF(net_header)
{
	uint32_t frame_size = any_checked_packet(NET_MAX_PACKET) - HEADER;

	check(header->flags <= NET_HDR_F_NEEDS_CSUM, "no guest vouches for a checksum");
	if (header->flags)
		check(header->csum_start >= ETHERNET_HEADER_SIZE &&
			      header->csum_start + header->csum_offset + 2 <= frame_size,
		      "the checksum lies in the frame's payload");
	if (header->gso_type != NET_HDR_GSO_NONE)
		check(header->flags && header->gso_size && header->csum_start + TCP_MIN_HEADER <= header->hdr_len &&
			      header->hdr_len < frame_size && HEADER + header->hdr_len <= NET_HEAD_SIZE,
		      "segments have headers and a payload");
}

PROOF(net_checksum)
{
	uint32_t size = any_checked_packet(60);
	uint32_t at = HEADER + any_below(LONGEST - HEADER);
	uint8_t before = packet.bytes[at];

	assume(header->flags && (at < NET_MIN_PACKET || at >= size));
	net_finish_checksum(packet.bytes, size);
	check(packet.bytes[at] == before && !header->flags, "the addresses stay, and so does what follows the packet");
}

PROOF(net_segments)
{
	static struct net_segmenter segmenter;
	uint32_t size = any_checked_packet(LONGEST);
	uint32_t at = HEADER + any_below(2 * MAC_SIZE);
	uint8_t before = packet.bytes[at];
	uint32_t segment_size;

	assume(header->gso_type != NET_HDR_GSO_NONE);
	net_start_segments(&segmenter, packet.bytes, size);

	/* The first segment, or a later one. */
	uint32_t later = any_below(2);
	uint32_t done = later * MIN_SEGMENT;

	assume(done <= segmenter.payload_size);

	uint8_t *segment =
		by_cases(later, 2, (segmenter.done = later * MIN_SEGMENT, net_next_segment(&segmenter, &segment_size)));

	if (segment)
		check(segment[at] == before && done + segment_size <= size && segmenter.done > done,
		      "a segment has the packet's addresses, lies within it, and makes progress");
}
