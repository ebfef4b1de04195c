/*
 * The I/O benchmark's program in the guests. It tells the meter (meter.patch) when a steady load starts and ends:
 *   load watch NAME FILE FIELD UNIT            another program's load, of a request per UNIT of a counter in FILE
 *   load echo NAME ADDRESS SIZE CLIENTS        round trips of SIZE bytes each way, with `load serve`
 *   load memcached NAME ADDRESS SIZE CLIENTS   nine gets for each set, of values of SIZE bytes
 *   load serve
 *   load scatter                               leaves the free pages that are next in line with no neighbours
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(EXIT_FAILURE, "%s", #condition))

enum {
	MARK_LEAF = 0x6d657465,
	NAME_SIZE = 32,
	LINE_SIZE = 512,

	WARM_UP_US = 12000,
	MEASURED_US = 40000, /* whole periods of Linux's tick */
	POLL_US = 4000,
	MAX_POLLS = 2000,

	ECHO_PORT = 7,
	MEMCACHED_PORT = 11211,
	MAX_CLIENTS = 64,
	MAX_MESSAGE = 1 << 16,
	ROUNDS_PER_SET = 10,

	PAGE_SIZE = 4096,
	SCATTERED_BYTES = 48 << 20,
};

/* With no requests, starts a measurement. */
static void mark(const char *name, uint64_t requests)
{
	uint64_t text[NAME_SIZE / sizeof(uint64_t)] = {};
	uint32_t leaf = MARK_LEAF;

	CHECK(snprintf((char *)text, sizeof(text), "%s", name) < NAME_SIZE);

	register uint64_t r8 __asm__("r8") = text[0], r9 __asm__("r9") = text[1];
	register uint64_t r10 __asm__("r10") = text[2], r11 __asm__("r11") = text[3];

	__asm__ volatile("cpuid" : "+a"(leaf), "+d"(requests) : "r"(r8), "r"(r9), "r"(r10), "r"(r11) : "rbx", "rcx");
}

static uint64_t number(const char *text)
{
	return strtoull(text, nullptr, 10);
}

static uint64_t read_counter(int file, uint64_t field)
{
	char line[LINE_SIZE] = "", *rest = line;
	uint64_t value = 0;

	CHECK(pread(file, line, sizeof(line) - 1, 0) > 0);
	while (field--)
		value = strtoull(rest, &rest, 10);
	return value;
}

static void watch(const char *name, const char *path, uint64_t field, uint64_t unit)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);

	CHECK(file >= 0 && unit && !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}));

	uint64_t before = read_counter(file, field);

	for (int polls = 0; read_counter(file, field) < before + 2 * unit; polls++)
		CHECK(polls < MAX_POLLS && !usleep(POLL_US));
	usleep(WARM_UP_US);

	uint64_t start = read_counter(file, field);

	mark(name, 0);
	usleep(MEASURED_US);

	uint64_t requests = (read_counter(file, field) - start + unit / 2) / unit;

	CHECK(requests);
	mark(name, requests);
}

struct message {
	size_t size;
	char bytes[MAX_MESSAGE + LINE_SIZE];
};

struct exchange {
	struct message request, reply;
};

static void compose(struct message *message, const char *head, size_t size, const char *tail)
{
	char *body = stpcpy(message->bytes, head);

	CHECK(size <= MAX_MESSAGE);
	memset(body, 'x', size);
	message->size = stpcpy(body + size, tail) - message->bytes;
}

static int new_socket(void)
{
	int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	CHECK(connection >= 0 && !setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
	return connection;
}

static uint64_t microseconds(void)
{
	struct timespec now;

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &now));
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* Each client sends a request, and then each takes its reply. */
static void play_round(const int *clients, size_t count, const struct exchange *exchange)
{
	static char received[sizeof(exchange->reply.bytes)];
	const struct message *request = &exchange->request, *reply = &exchange->reply;

	for (size_t i = 0; i < count; i++)
		CHECK(write(clients[i], request->bytes, request->size) == (ssize_t)request->size);
	for (size_t i = 0; i < count; i++) {
		CHECK(recv(clients[i], received, reply->size, MSG_WAITALL) == (ssize_t)reply->size);
		CHECK(!memcmp(received, reply->bytes, reply->size));
	}
}

static struct exchange first, usual;

static uint64_t play_for(const int *clients, size_t count, uint64_t duration)
{
	uint64_t rounds = 0;

	for (uint64_t end = microseconds() + duration; microseconds() < end;) {
		for (int i = 0; i < ROUNDS_PER_SET; i++, rounds++)
			play_round(clients, count, i ? &usual : &first);
	}
	return rounds * count;
}

static void play(const char *name, const char *host, uint16_t port, size_t count)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
	int clients[MAX_CLIENTS];

	CHECK(count && count <= MAX_CLIENTS && inet_aton(host, &address.sin_addr));
	for (size_t i = 0; i < count; i++) {
		clients[i] = new_socket();
		CHECK(!connect(clients[i], (struct sockaddr *)&address, sizeof(address)));
	}
	play_for(clients, count, WARM_UP_US);
	mark(name, 0);
	mark(name, play_for(clients, count, MEASURED_US));
}

static void echo(const char *name, const char *host, size_t size, size_t clients)
{
	compose(&usual.request, "", size, "");
	usual.reply = usual.request;
	first = usual;
	play(name, host, ECHO_PORT, clients);
}

static void memcached(const char *name, const char *host, size_t size, size_t clients)
{
	char head[LINE_SIZE];

	(void)snprintf(head, sizeof(head), "set key 0 0 %zu\r\n", size);
	compose(&first.request, head, size, "\r\n");
	compose(&first.reply, "STORED\r\n", 0, "");
	(void)snprintf(head, sizeof(head), "VALUE key 0 %zu\r\n", size);
	compose(&usual.request, "get key\r\n", 0, "");
	compose(&usual.reply, head, size, "\r\nEND\r\n");
	play(name, host, MEMCACHED_PORT, clients);
}

[[noreturn]] static void serve(void)
{
	static char bytes[MAX_MESSAGE];
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(ECHO_PORT)};
	int listener = new_socket();

	CHECK(!bind(listener, (struct sockaddr *)&address, sizeof(address)) && !listen(listener, MAX_CLIENTS));
	for (;;) {
		int client = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);

		CHECK(client >= 0);
		if (!fork()) {
			for (ssize_t size; (size = read(client, bytes, sizeof(bytes))) > 0;)
				CHECK(write(client, bytes, size) == size);
			_exit(EXIT_SUCCESS);
		}
		close(client);
	}
}

[[noreturn]] static void scatter(void)
{
	char *memory = mmap(nullptr, SCATTERED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED && !madvise(memory, SCATTERED_BYTES, MADV_NOHUGEPAGE));
	CHECK(!madvise(memory, SCATTERED_BYTES, MADV_POPULATE_WRITE));
	for (size_t page = 0; page < SCATTERED_BYTES / PAGE_SIZE; page += 2)
		CHECK(!madvise(memory + page * PAGE_SIZE, PAGE_SIZE, MADV_DONTNEED));
	for (;;)
		pause();
}

int main(int count, char **arguments)
{
	if (count == 2 && !strcmp(arguments[1], "serve"))
		serve();
	if (count == 2 && !strcmp(arguments[1], "scatter"))
		scatter();
	CHECK(count == 6);

	const char *verb = arguments[1], *name = arguments[2];

	if (!strcmp(verb, "watch"))
		watch(name, arguments[3], number(arguments[4]), number(arguments[5]));
	else if (!strcmp(verb, "echo"))
		echo(name, arguments[3], number(arguments[4]), number(arguments[5]));
	else if (!strcmp(verb, "memcached"))
		memcached(name, arguments[3], number(arguments[4]), number(arguments[5]));
	else
		errx(EXIT_FAILURE, "no verb %s", verb);
}
