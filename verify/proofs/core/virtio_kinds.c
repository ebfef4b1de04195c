/* A device's calls reach the code of its own kind, and no other. */
#include "machine.h"

#include "outside/gateway.h"
#include "outside/nbd.h"
#include "outside/uplink.h"
#include "virtio/basic/balloon.h"
#include "virtio/basic/entropy.h"
#include "virtio/basic/terminal.h"
#include "virtio/block/block.h"
#include "virtio/net/net.h"
#include "virtio/vsock/vsock.h"

static struct device_layout layout;

static void handle(enum device_kind kind, bool fits)
{
	check(layout.kind == kind && fits, "the code is the device's own");
}

#define net_serve(device, events)     handle(KIND_NET, true)
#define net_reset(device)             handle(KIND_NET, true)
#define uplink_serve(device)          handle(KIND_NET, layout.outside)
#define vsock_serve(device, events)   handle(KIND_VSOCK, true)
#define vsock_reset(device)           handle(KIND_VSOCK, true)
#define gateway_serve(device)         handle(KIND_VSOCK, layout.outside)
#define gateway_reset()               handle(KIND_VSOCK, layout.outside)
#define nbd_serve(device)             handle(KIND_BLOCK, layout.outside)
#define nbd_reset(device)             handle(KIND_BLOCK, layout.outside)
#define block_serve(device)           handle(KIND_BLOCK, !layout.outside)
#define block_reset(device)           handle(KIND_BLOCK, !layout.outside)
#define block_power_off(device)       handle(KIND_BLOCK, !layout.outside)
#define terminal_serve(device)        handle(KIND_CONSOLE, true)
#define terminal_reset()              handle(KIND_CONSOLE, true)
#define entropy_serve(device)         handle(KIND_ENTROPY, true)
#define balloon_serve(device, events) handle(KIND_BALLOON, true)
#define balloon_reset()               handle(KIND_BALLOON, true)
#define net_carry(device, piece)      handle(KIND_NET, true)
#define vsock_carry(device, piece)    handle(KIND_VSOCK, true)
#define block_carry(device, piece)    handle(KIND_BLOCK, !layout.outside)
#define terminal_carry(piece)         handle(KIND_CONSOLE, true)
#define balloon_carry(piece)          handle(KIND_BALLOON, true)

#include "virtio/kinds.c"

PROOF(virtio_kinds)
{
	struct virtio_device device = {.layout = &layout};

	havoc(layout);
	kind_serve(&device, any(uint32_t));
	kind_reset(&device);
	kind_carry(&device, nullptr);
	kind_power_off(&device);
}
