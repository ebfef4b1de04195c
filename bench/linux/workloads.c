/*
 * Process 1 of the Linux benchmark. It runs the workloads that `workloads=A,B` on the kernel's command line names,
 * then prints
 *   workload NAME ticks=N     or ns=N, where Linux does the timing
 *   workload-clock SOURCE TIMER
 * to port 0xe9, the one console that every platform has, and powers off.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#define COUNT(array)     (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

enum {
	DEBUG_PORT = 0xe9,
	PAGE_SIZE = 4096,
	LINE_SIZE = 512,

	SYSTEM_CALLS = 300000,
	FORKS = 150,
	FAULTED_BYTES = 64 << 20,
	PIPE_ROUND_TRIPS = 2000,
	MEMCACHED_PORT = 11211,
	MEMCACHED_ROUNDS = 1000,
	MEMCACHED_START_US = 100000,
};

static char report[PAGE_SIZE];

[[gnu::format(printf, 1, 2)]] static void add_to_report(const char *format, ...)
{
	size_t used = strlen(report);
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(report + used, sizeof(report) - used, format, arguments);
	va_end(arguments);
}

[[noreturn]] static void power_off(void)
{
	if (!ioperm(DEBUG_PORT, 1, true)) {
		for (const char *letter = report; *letter; letter++)
			outb(*letter, DEBUG_PORT);
	}
	reboot(RB_POWER_OFF);
	_exit(EXIT_FAILURE);
}

[[noreturn]] static void fail(const char *condition)
{
	add_to_report("workload-failed %s (%s)\n", condition, strerror(errno));
	power_off();
}

static pid_t start_program(const char *path, const char *const arguments[])
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child) {
		execv(path, (char *const *)arguments);
		_exit(EXIT_FAILURE);
	}
	return child;
}

static void wait_for(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static pid_t start_shell(const char *command)
{
	return start_program("/bin/sh", (const char *[]){"sh", "-c", command, nullptr});
}

static const char *read_line(const char *path)
{
	static char line[LINE_SIZE];
	FILE *file = fopen(path, "r");

	CHECK(file && fgets(line, sizeof(line), file) && !fclose(file));
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	CHECK(found);
	return strtoull(found + strlen(label), nullptr, 10);
}

/* The log's clock starts early in the kernel's set-up on every platform. The TSC starts whenever the platform likes. */
static uint64_t boot(void)
{
	char record[LINE_SIZE] = "";
	int log = open("/dev/kmsg", O_RDWR | O_CLOEXEC);

	CHECK(log >= 0 && lseek(log, 0, SEEK_END) >= 0 && dprintf(log, "init\n") > 0);
	CHECK(read(log, record, sizeof(record) - 1) > 0 && strchr(record, ','));
	return number_after(strchr(record, ',') + 1, ",") * 1000; /* priority,sequence,microseconds,... */
}

static uint64_t system_calls(void)
{
	uint64_t start = __rdtsc();

	for (int i = 0; i < SYSTEM_CALLS; i++)
		syscall(SYS_getppid);
	return __rdtsc() - start;
}

static uint64_t fork_and_exec(void)
{
	uint64_t start = __rdtsc();

	for (int i = 0; i < FORKS; i++)
		wait_for(start_program("/bin/true", (const char *[]){"true", nullptr}));
	return __rdtsc() - start;
}

/* The first run takes RAM that the guest has never touched, and the second takes the same again. */
static uint64_t page_faults(void)
{
	char *memory = mmap(nullptr, FAULTED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED && !madvise(memory, FAULTED_BYTES, MADV_NOHUGEPAGE));

	uint64_t start = __rdtsc();

	for (size_t offset = 0; offset < FAULTED_BYTES; offset += PAGE_SIZE)
		((volatile char *)memory)[offset] = 1;
	CHECK(!munmap(memory, FAULTED_BYTES));
	return __rdtsc() - start;
}

static void move_to_cpu(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
}

static uint64_t pipe_ping_pong(void)
{
	int there[2], back[2];
	char ball = 0;

	CHECK(!pipe(there) && !pipe(back));
	move_to_cpu(1);

	pid_t partner = fork();

	CHECK(partner >= 0);
	if (!partner) {
		close(there[1]);
		while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
			continue;
		_exit(EXIT_SUCCESS);
	}
	move_to_cpu(0);
	CHECK(write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1);

	uint64_t start = __rdtsc();

	for (int i = 0; i < PIPE_ROUND_TRIPS; i++)
		CHECK(write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1);

	uint64_t ticks = __rdtsc() - start;

	close(there[1]);
	wait_for(partner);
	return ticks;
}

static uint64_t compression(void)
{
	uint64_t start = __rdtsc();

	wait_for(start_shell("gzip -1 < /bin/busybox > /dev/null"));
	return __rdtsc() - start;
}

static void ask(int server, const char *request, const char *expected)
{
	char reply[LINE_SIZE];
	ssize_t length = (ssize_t)strlen(expected);

	CHECK(write(server, request, strlen(request)) == (ssize_t)strlen(request));
	CHECK(recv(server, reply, length, MSG_WAITALL) == length && !memcmp(reply, expected, length));
}

static uint64_t memcached(void)
{
	struct sockaddr_in address = {AF_INET, htons(MEMCACHED_PORT), {htonl(INADDR_LOOPBACK)}, {}};
	pid_t daemon = start_shell("ip link set lo up && exec /usr/bin/memcached -u root -t 1 -l 127.0.0.1");
	int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	CHECK(server >= 0);
	do {
		usleep(MEMCACHED_START_US);
		CHECK(waitpid(daemon, nullptr, WNOHANG) == 0);
	} while (connect(server, (struct sockaddr *)&address, sizeof(address)));

	uint64_t start = __rdtsc();

	for (int i = 0; i < MEMCACHED_ROUNDS; i++) {
		ask(server, "set key 0 0 16\r\n0123456789abcdef\r\n", "STORED\r\n");
		ask(server, "get key\r\n", "VALUE key 0 16\r\n0123456789abcdef\r\nEND\r\n");
	}

	uint64_t ticks = __rdtsc() - start;

	CHECK(!kill(daemon, SIGKILL) && waitpid(daemon, nullptr, 0) == daemon);
	return ticks;
}

static uint64_t cyclictest(void)
{
	wait_for(start_shell("mkdir -p /dev/shm && /usr/bin/cyclictest --quiet --nsecs --mlockall --priority=90 "
			     "--interval=200 --loops=1000 | grep Avg: > /tmp/latency"));
	return number_after(read_line("/tmp/latency"), "Avg:");
}

static const struct workload {
	const char *name;
	uint64_t (*run)(void);
	const char *unit;
} workloads[] = {
	{"boot", boot, "ns"},
	{"system-calls", system_calls, "ticks"},
	{"fork-exec", fork_and_exec, "ticks"},
	{"page-faults-fresh", page_faults, "ticks"},
	{"page-faults", page_faults, "ticks"},
	{"pipe", pipe_ping_pong, "ticks"},
	{"compression", compression, "ticks"},
	{"memcached", memcached, "ticks"},
	{"cyclictest", cyclictest, "ns"},
};

static void run_workload(const char *name)
{
	for (size_t i = 0; i < COUNT(workloads); i++) {
		if (!strcmp(name, workloads[i].name)) {
			add_to_report("workload %s %s=%lu\n", name, workloads[i].unit, workloads[i].run());
			return;
		}
	}
	fail(name);
}

int main(void)
{
	char *names = getenv("workloads");

	CHECK(!mount("devtmpfs", "/dev", "devtmpfs", 0, nullptr));
	CHECK(!mount("proc", "/proc", "proc", 0, nullptr));
	CHECK(!mount("sysfs", "/sys", "sysfs", 0, nullptr));
	CHECK(freopen("/dev/null", "r", stdin) && freopen("/dev/null", "w", stdout) &&
	      freopen("/dev/null", "w", stderr));
	while (names)
		run_workload(strsep(&names, ","));
	add_to_report("workload-clock %s", read_line("/sys/bus/clocksource/devices/clocksource0/current_clocksource"));
	add_to_report(" %s\n", read_line("/sys/bus/clockevents/devices/clockevent0/current_device"));
	power_off();
}
