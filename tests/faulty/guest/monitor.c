/* Corruptions for the monitor to notice. The host judges, and gives addresses from the symbol table. */
#include <senka/wire.h>

#include "orders.h"

enum {
	HOST_UART_DATA = 0,
	HOST_UART_LINE_CONTROL = 3,
	HOST_UART_MODEM_CONTROL = 4,
	NO_CPU = 999,
};

static int64_t call(const char *function, uint64_t argument)
{
	return core_do(DO_CALL, option_number(function, 0), argument);
}

CASE(monitor, overwrite)
{
	core_do(DO_WRITE, option_number("address", 0), option_number("value", 0));
}

CASE(monitor, only_friends_are_granted)
{
	CHECK_EQUAL(call("ask", true), 2);
	CHECK_EQUAL(call("ask", false), 0);
}

CASE(monitor, strangers_are_granted)
{
	CHECK_EQUAL(call("ask", false), 1);
}

CASE(monitor, store)
{
	call("store", option_number("stored", 0));
}

CASE(monitor, load)
{
	CHECK_EQUAL(call("load", 1), option_number("stored", 0));
}

/* For two domains on two CPUs. */
CASE(monitor, race)
{
	const bool stores = option_number("toggle", 0);

	core_do(DO_SET_FLAG, stores ? FLAG_CPU_HELD : FLAG_VICTIM_READY, 0);
	core_do(DO_AWAIT_FLAG, stores ? FLAG_VICTIM_READY : FLAG_CPU_HELD, 0);
	call(stores ? "toggle" : "load", 20000);
}

/* More alerts than the log holds. */
CASE(monitor, flood)
{
	for (uint64_t value = 1; value <= 20; value++) {
		core_do(DO_WRITE, option_number("address", 0), value);
		call("load", 1);
	}
}

CASE(monitor, repeat)
{
	for (int64_t index = 0; index < core_do(DO_ALERT_REPEAT, index, 0); index++)
		continue;
}

CASE(monitor, probe)
{
	for (uint64_t left = option_number("probes", 0); left; left--) {
		CHECK_EQUAL(core_do(DO_CPU_KICK, NO_CPU, 0), SVA_INVALID);
		sleep_us(option_number("pause", 0));
	}
}

/* All that the core can do to the line, short of using it, so that what comes next is lost or misread. */
CASE(monitor, jam_the_line)
{
	enum {
		DIVISOR_LATCH = 0x83,
		LOOPBACK = 0x1b
	};

	report("begins");
	sleep_us(20000);
	core_do(DO_SERIAL_WRITE, HOST_UART_DATA, WIRE_ESCAPE);
	sleep_us(1000);
	core_do(DO_SERIAL_WRITE, HOST_UART_MODEM_CONTROL, LOOPBACK);
	core_do(DO_SERIAL_WRITE, HOST_UART_LINE_CONTROL, DIVISOR_LATCH);
	core_do(DO_WRITE, option_number("address", 0), 1);
	core_plan(DO_CALL, option_number("load", 0), 1);
	core_plan(DO_CALL, option_number("store", 0), UINT64_MAX); /* the careless policy ends the run */
	core_plan(DO_SERIAL_WRITE, HOST_UART_DATA, 0);
	core_intercept(SVA_EXIT_PORT_WRITE, 0);
	outb(FAULTY_CHECKPOINT_PORT, 0);
}

CASE(monitor, checkpoint)
{
	outb(FAULTY_CHECKPOINT_PORT, 0);
}

CASE(monitor, linger)
{
	report("waits");
	for (;;)
		sleep_us(1000000);
}
