/*
 * Raw frames and vsock streams, which BusyBox lacks.
 *
 *     shout MAC TEXT    broadcasts TEXT from that address
 *     sniff             in the background, prints what is shouted until "done", and then what else it saw
 *     echo              serves vsock connections with their own bytes
 *     call CID BYTES    has that many echoed
 *     defer CID BYTES   the same, but stops itself once it has connected
 *     hold CID COUNT    makes connections, waits for a line, and then floods them until each has ended
 */
#include <arpa/inet.h>
#include <err.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netpacket/packet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

enum {
	EXPERIMENTAL_TYPE = 0x88b5,
	ECHO_PORT = 7,
	CHUNK = 50000,
};

static struct {
	struct ether_header header;
	char text[ETH_ZLEN];
} frame;

static unsigned char chunk[CHUNK];

static long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static int raw_socket(void)
{
	struct sockaddr_ll address = {AF_PACKET, htons(ETH_P_ALL), .sll_ifindex = (int)if_nametoindex("eth0")};
	int raw = (int)must(socket(AF_PACKET, SOCK_RAW, 0), "socket");

	must(bind(raw, (struct sockaddr *)&address, sizeof(address)), "bind");
	return raw;
}

static void shout(const char *mac, const char *text)
{
	memset(frame.header.ether_dhost, 0xff, ETH_ALEN);
	ether_aton_r(mac, (struct ether_addr *)frame.header.ether_shost);
	frame.header.ether_type = htons(EXPERIMENTAL_TYPE);
	strlcpy(frame.text, text, sizeof(frame.text));
	must(write(raw_socket(), &frame, sizeof(frame)), "write");
}

static void sniff(void)
{
	unsigned seen[PACKET_OUTGOING + 1] = {};
	int raw = raw_socket();

	if (fork())
		return;
	for (bool done = false; !done;) {
		struct sockaddr_ll from = {};
		socklen_t size = sizeof(from);

		must(recvfrom(raw, &frame, sizeof(frame) - 1, 0, (struct sockaddr *)&from, &size), "recvfrom");
		seen[from.sll_pkttype]++;
		if (frame.header.ether_type == htons(EXPERIMENTAL_TYPE)) {
			printf("heard %s\n", frame.text);
			done = !strcmp(frame.text, "done");
		}
	}
	printf("frames: %u its own, %u for others\n", seen[PACKET_HOST], seen[PACKET_OTHERHOST]);
}

static int vsock(int (*action)(int, const struct sockaddr *, socklen_t), unsigned cid)
{
	struct sockaddr_vm address = {.svm_family = AF_VSOCK, .svm_port = ECHO_PORT, .svm_cid = cid};
	int stream = (int)must(socket(AF_VSOCK, SOCK_STREAM, 0), "socket");

	must(action(stream, (struct sockaddr *)&address, sizeof(address)), "vsock");
	return stream;
}

[[noreturn]] static void echo(void)
{
	int listener = vsock(bind, VMADDR_CID_ANY);

	must(listen(listener, SOMAXCONN), "listen");
	for (;;) {
		int stream = (int)must(accept(listener, nullptr, nullptr), "accept");

		if (!fork()) {
			for (long size; (size = read(stream, chunk, CHUNK)) > 0;)
				must(write(stream, chunk, size), "write");
			exit(EXIT_SUCCESS);
		}
		close(stream);
	}
}

static int connect_and_stop(unsigned cid)
{
	int stream = vsock(connect, cid);

	must(raise(SIGSTOP), "raise");
	return stream;
}

static void call(int stream, unsigned long total)
{
	static unsigned char back[CHUNK];

	for (unsigned long done = 0; done < total; done += CHUNK) {
		for (unsigned at = 0; at < CHUNK; at++)
			chunk[at] = (done + at) % 251;
		must(write(stream, chunk, CHUNK), "write");
		if (recv(stream, back, CHUNK, MSG_WAITALL) != CHUNK || memcmp(chunk, back, CHUNK) != 0)
			errx(EXIT_FAILURE, "a wrong echo after %lu bytes", done);
	}
	printf("echoed %lu\n", total);
}

static void hold(unsigned cid, unsigned long count)
{
	int streams[count];

	for (unsigned index = 0; index < count; index++)
		streams[index] = vsock(connect, cid);
	printf("holding\n");
	must(read(STDIN_FILENO, chunk, CHUNK), "read");
	for (unsigned index = 0; index < count; index++) {
		if (fork())
			continue;
		while (send(streams[index], chunk, CHUNK, MSG_NOSIGNAL) > 0)
			continue;
		exit(EXIT_SUCCESS);
	}
	while (wait(nullptr) > 0)
		continue;
	printf("all %lu ended\n", count);
}

int main(int argc, char **argv)
{
	const char *verb = argc > 1 ? argv[1] : "";

	if (argc == 2 && !strcmp(verb, "sniff"))
		sniff();
	else if (argc == 2 && !strcmp(verb, "echo"))
		echo();
	else if (argc == 4 && !strcmp(verb, "shout"))
		shout(argv[2], argv[3]);
	else if (argc == 4 && !strcmp(verb, "call"))
		call(vsock(connect, strtoul(argv[2], nullptr, 10)), strtoul(argv[3], nullptr, 10));
	else if (argc == 4 && !strcmp(verb, "defer"))
		call(connect_and_stop(strtoul(argv[2], nullptr, 10)), strtoul(argv[3], nullptr, 10));
	else if (argc == 4 && !strcmp(verb, "hold"))
		hold(strtoul(argv[2], nullptr, 10), strtoul(argv[3], nullptr, 10));
	else
		errx(EXIT_FAILURE, "unknown command");
}
