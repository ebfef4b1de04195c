/* Packets are made and judged with Linux's and the C library's own structures, and a checksum written apart. */
#include "check.h"
#include "rig.h"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <string.h>

#include <linux/virtio_net.h>

enum : uint32_t {
	HEADER = sizeof(struct virtio_net_hdr_v1),
	FIRST_SEQUENCE = 0xffffc000,
	FIRST_ID = 0xfffe,
};

struct shape {
	bool ipv6;
	uint32_t tags;
	uint32_t ip_size;
	uint32_t tcp_size;
	uint32_t payload;
	uint32_t mss; /* 0 for a checksum alone */
};

/* So that the IP header is aligned. */
static uint32_t storage[2][NET_MAX_PACKET / 4 + 2];
static uint8_t *const sent = (uint8_t *)storage[0] + 2;
static uint8_t *const got = (uint8_t *)storage[1] + 2;
static struct virtio_net_hdr_v1 *const sent_header = (void *)sent;
static struct virtio_net_hdr_v1 *const got_header = (void *)got;

static uint32_t sum(uint32_t total, const void *bytes, uint32_t size)
{
	for (uint32_t at = 0; at < size; at++)
		total = (total + (((const uint8_t *)bytes)[at] << (at % 2 ? 0 : 8))) % 0xffff;
	return total;
}

static uint32_t ip_at(struct shape shape)
{
	return HEADER + ETH_HLEN + 4 * shape.tags;
}

static uint32_t payload_at(struct shape shape)
{
	return ip_at(shape) + shape.ip_size + shape.tcp_size;
}

static uint32_t pseudo_header(struct shape shape, const uint8_t *packet, uint32_t payload)
{
	uint32_t addresses = shape.ipv6 ? offsetof(struct ip6_hdr, ip6_src) : offsetof(struct iphdr, saddr);

	return sum(IPPROTO_TCP + shape.tcp_size + payload, packet + ip_at(shape) + addresses, shape.ipv6 ? 32 : 8);
}

static uint32_t make(struct shape shape)
{
	uint32_t size = payload_at(shape) + shape.payload;
	uint8_t *ip = sent + ip_at(shape);
	struct tcphdr *tcp = (void *)(ip + shape.ip_size);
	struct iphdr *ipv4 = (void *)ip;

	for (uint32_t at = 0; at < size; at++)
		sent[at] = random_below(256);
	*sent_header = (struct virtio_net_hdr_v1){
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.gso_size = shape.mss,
		.csum_start = ip_at(shape) + shape.ip_size - HEADER,
		.csum_offset = offsetof(struct tcphdr, check),
	};
	if (shape.mss)
		sent_header->gso_type = shape.ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
	address_packet(sent, 0, 1);
	for (uint32_t tag = 1; tag <= shape.tags; tag++)
		*(uint16_t *)(ip - 2 - 4 * (size_t)tag) = htons(tag == 1 ? ETH_P_8021Q : ETH_P_8021AD);
	*(uint16_t *)(ip - 2) = htons(shape.ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	ipv4->version = shape.ipv6 ? 6 : 4;
	if (!shape.ipv6) {
		ipv4->ihl = shape.ip_size / 4;
		ipv4->id = htons(FIRST_ID);
		ipv4->protocol = IPPROTO_TCP;
	}
	tcp->seq = htonl(FIRST_SEQUENCE);
	tcp->doff = shape.tcp_size / 4;
	tcp->th_flags = TH_ACK | TH_PUSH | TH_FIN;
	tcp->check = htons(pseudo_header(shape, sent, shape.payload));
	return size;
}

static void check_segment_headers(struct shape shape, uint32_t index, uint32_t done, uint32_t payload)
{
	const uint8_t *ip = got + ip_at(shape);
	const struct iphdr *ipv4 = (const void *)ip;
	const struct tcphdr *tcp = (const void *)(ip + shape.ip_size);
	uint32_t length = shape.ip_size + shape.tcp_size + payload;

	if (shape.ipv6) {
		CHECK_EQUAL(ntohs(((const struct ip6_hdr *)ip)->ip6_plen), length - sizeof(struct ip6_hdr));
	} else {
		CHECK_EQUAL(ntohs(ipv4->tot_len), length);
		CHECK_EQUAL(ntohs(ipv4->id), (uint16_t)(FIRST_ID + index));
		CHECK_EQUAL(sum(0, ip, shape.ip_size), 0);
	}
	CHECK_EQUAL(ntohl(tcp->seq), FIRST_SEQUENCE + done);
	CHECK_EQUAL(tcp->th_flags, done + payload == shape.payload ? TH_ACK | TH_PUSH | TH_FIN : TH_ACK);
}

static void check_arrival(struct shape shape, bool in_segments, bool unfinished)
{
	uint32_t done = 0;

	for (uint32_t index = 0, size; (size = guest_take_packet(1, got)); index++) {
		uint32_t payload = size - payload_at(shape);
		const struct tcphdr *tcp = (const void *)(got + ip_at(shape) + shape.ip_size);
		uint32_t pseudo = pseudo_header(shape, got, payload);

		CHECK_EQUAL(payload, in_segments ? min(shape.mss, shape.payload - done) : shape.payload);
		CHECK(!memcmp(got + payload_at(shape), sent + payload_at(shape) + done, payload));
		CHECK(!memcmp(got + HEADER, sent + HEADER, ip_at(shape) - HEADER));
		CHECK_EQUAL(got_header->gso_type, in_segments ? VIRTIO_NET_HDR_GSO_NONE : sent_header->gso_type);
		CHECK_EQUAL(got_header->hdr_len, got_header->gso_type ? payload_at(shape) - HEADER : 0);
		CHECK_EQUAL(got_header->flags, unfinished ? VIRTIO_NET_HDR_F_NEEDS_CSUM : 0);
		if (unfinished)
			CHECK_EQUAL(ntohs(tcp->check) % 0xffff, pseudo);
		else
			CHECK_EQUAL(sum(pseudo, tcp, shape.tcp_size + payload), 0);
		if (in_segments)
			check_segment_headers(shape, index, done, payload);
		done += payload;
	}
	CHECK_EQUAL(done, shape.payload);
}

static void start_pair(uint64_t sender, uint64_t receiver)
{
	rig_switch(2, 0);
	guest_start(0, sender);
	guest_start(1, receiver);
}

TEST(what_a_driver_cannot_take_is_finished_for_it_at_random)
{
	for (uint32_t round = 0; round < 150; round++) {
		uint64_t features = random_below(BIT(16)) & ALL_FEATURES;
		struct shape shape = {.ipv6 = random_below(2), .tags = random_below(3)};

		shape.ip_size = shape.ipv6 ? 40 + 8 * random_below(4) : 20 + 4 * random_below(11);
		shape.tcp_size = 20 + 4 * random_below(11);
		shape.mss = random_below(4) ? 8 + random_below(1400) : 0;
		shape.payload = 1 + random_below(shape.mss ? min(65400, shape.mss * 80UL) : 1400);

		bool unfinished = features & BIT(VIRTIO_NET_F_GUEST_CSUM);
		bool takes_whole = features & BIT(shape.ipv6 ? VIRTIO_NET_F_GUEST_TSO6 : VIRTIO_NET_F_GUEST_TSO4);
		uint32_t size = make(shape);
		bool fits = features & BIT(VIRTIO_NET_F_MRG_RXBUF) || size <= 1600;

		start_pair(ALL_FEATURES, features);
		rig_budget = 1 + (int32_t)random_below(50000);
		guest_send(0, sent, size);
		while (!guest_traffic(1)->received) {
			CHECK_EQUAL(guest_traffic(0)->malformed + guest_traffic(1)->undelivered, 0);
			guest_post(1, 1 + random_below(3), 1600);
			rig_run();
		}
		check_arrival(shape, shape.mss && !(unfinished && takes_whole && fits), unfinished);
	}
}

TEST(a_packet_that_needs_too_many_buffers_is_segmented)
{
	struct shape shape = {.ip_size = 20, .tcp_size = 20, .payload = 60000, .mss = 1400};

	start_pair(ALL_FEATURES, ALL_FEATURES);
	guest_send(0, sent, make(shape));
	guest_post(1, 400, 256);
	rig_run();
	check_arrival(shape, true, true);
}

static bool passes(uint64_t features, uint32_t size)
{
	start_pair(features, ALL_FEATURES);
	guest_post(1, 1, NET_MAX_PACKET);
	guest_send(0, sent, size);
	rig_run();
	CHECK_EQUAL(guest_traffic(0)->malformed + guest_traffic(1)->received, 1);
	return guest_take_packet(1, got);
}

#define CHECK_REFUSED(shape, change)                \
	do {                                        \
		uint32_t size = make(shape);        \
		CHECK(passes(ALL_FEATURES, size));  \
		change;                             \
		CHECK(!passes(ALL_FEATURES, size)); \
	} while (false)

static const struct shape plain = {.ip_size = 20, .tcp_size = 20, .payload = 100};

TEST(checksums_outside_the_payload_are_refused)
{
	CHECK_REFUSED(plain, (sent_header->csum_start = 6, sent_header->csum_offset = 0));
	CHECK_REFUSED(plain, sent_header->csum_start = UINT16_MAX);
	CHECK_REFUSED(plain, sent_header->csum_offset = 120);
	CHECK_REFUSED(plain, sent_header->csum_offset = 17);
	CHECK(!passes(0, make(plain)));
}

TEST(segments_that_are_not_tcp_are_refused)
{
	const struct shape big = {.ip_size = 20, .tcp_size = 20, .payload = 3000, .mss = 1000};

	CHECK_REFUSED(big, sent_header->gso_size = 0);
	CHECK_REFUSED(big, sent_header->gso_size = UINT16_MAX);
	CHECK_REFUSED(big, sent_header->gso_type = VIRTIO_NET_HDR_GSO_TCPV6);
	CHECK_REFUSED(big, sent_header->gso_type = VIRTIO_NET_HDR_GSO_UDP);
	CHECK_REFUSED(big, sent_header->gso_type |= VIRTIO_NET_HDR_GSO_ECN);
	CHECK_REFUSED(big, sent_header->flags = 0);
	CHECK_REFUSED(big, sent_header->csum_start += 4);
	CHECK_REFUSED(big, sent[ip_at(big) + offsetof(struct iphdr, protocol)] = IPPROTO_UDP);
	CHECK_REFUSED(big, ((struct tcphdr *)(sent + ip_at(big) + 20))->doff = 4);
	CHECK_REFUSED(big, size = payload_at(big));
	CHECK(!passes(BIT(VIRTIO_NET_F_CSUM) | BIT(VIRTIO_NET_F_HOST_TSO6), make(big)));
}

TEST(no_guest_vouches_for_its_own_checksum)
{
	uint32_t size = make(plain);

	sent_header->flags = VIRTIO_NET_HDR_F_DATA_VALID | VIRTIO_NET_HDR_F_RSC_INFO;
	sent_header->hdr_len = sent_header->num_buffers = 999;
	CHECK(passes(ALL_FEATURES, size));
	CHECK(!memcmp(got, &(struct virtio_net_hdr_v1){.num_buffers = 1}, HEADER));
}

TEST(a_udp_checksum_is_never_zero)
{
	uint32_t size = make(plain);
	uint8_t *udp = sent + HEADER + sent_header->csum_start;

	sent_header->csum_offset = 6;
	memset(udp, 0, sent + size - udp);
	udp[0] = udp[1] = 0xff;
	start_pair(ALL_FEATURES, 0);
	guest_post(1, 1, size);
	guest_send(0, sent, size);
	rig_run();
	CHECK_EQUAL(guest_take_packet(1, got), size);
	CHECK_EQUAL(*(uint16_t *)(got + (udp - sent) + 6), 0xffff);
}
