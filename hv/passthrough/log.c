#include "passthrough/log.h"

#include "control/control.h"
#include "control/serial.h"
#include "passthrough/devices.h"
#include "sched/sched.h"

/*
 * A device can fault without end. After a burst, one record is read each second, and the IOMMU raises no interrupt
 * while one waits.
 */
enum {
	FAULT_BURST = 16
};

/* VT-d, "Fault Recording Registers". */
enum : uint64_t {
	FAULT_REASON_SHIFT = 32,
	FAULT_IS_READ = BIT(62),
	FIRST_INTERRUPT_REASON = 0x20,
};

static atomic_bool no_faults;

SVA_DOMAIN_PRIVATE static struct {
	uint32_t devices_named;
	uint64_t quiet_until;
} logged;

OUT_OF_LINE void passthrough_note_fault(void)
{
	no_faults = false;
	control_wake();
}

static void name_device(uint32_t address)
{
	serial_print(WIRE_LOG, "PCI device 0000:%02x:%02x.%x", address >> 8, address >> 3 & 31, address & 7);
}

static void log_device(const struct sva_host_device *device)
{
	const struct sva_domain_info *domain = &sva_system.domains[device->domain];

	serial_print(WIRE_LOG, "senka: domain %s has ", domain->name);
	name_device(device->address);
	serial_print(WIRE_LOG, " as 00:%02x.0%s%s\n", device->slot, device->has_reset ? "" : "; it has no reset",
		     domain->insecure_dma ? "; with insecure_dma, all domains must trust this one" : "");
}

static void log_fault(uint64_t low, uint64_t high)
{
	uint32_t source = (uint16_t)high, reason = (uint8_t)(high >> FAULT_REASON_SHIFT);

	if (reason >= FIRST_INTERRUPT_REASON)
		serial_print(WIRE_LOG, "senka: blocked an interrupt from ");
	else
		serial_print(WIRE_LOG, "senka: blocked a DMA %s at 0x%llx by ", high & FAULT_IS_READ ? "read" : "write",
			     (unsigned long long)(low & -(uint64_t)SVA_PAGE_SIZE));
	name_device(source);
	FOR_EACH_HOST_DEVICE(device)
		if (device->address == source)
			serial_print(WIRE_LOG, " of domain %s", sva_system.domains[device->domain].name);
	serial_print(WIRE_LOG, " (VT-d fault reason 0x%02x)\n", reason);
}

static uint64_t next_fault_at(void)
{
	return logged.quiet_until - min(logged.quiet_until, (FAULT_BURST - 1) * sva_system.tsc_hz);
}

uint64_t passthrough_log_due(void)
{
	return no_faults || !sva_iommu.remaps_dma ? NEVER : next_fault_at();
}

bool passthrough_log_send(void)
{
	if (logged.devices_named < sva_iommu.device_count) {
		log_device(&sva_iommu.devices[logged.devices_named++]);
		return true;
	}
	if (clock_now() < passthrough_log_due())
		return false;
	/* Set before looking, so that an event that comes meanwhile is not lost. */
	no_faults = true;
	if (sva_iommu_take_fault() != SVA_OK)
		return false;
	no_faults = false;
	logged.quiet_until = max(logged.quiet_until, clock_now()) + sva_system.tsc_hz;
	log_fault(sva_exit.address, sva_exit.value);
	return true;
}
