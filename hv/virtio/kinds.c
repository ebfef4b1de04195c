#include "virtio/kinds.h"

#include "outside/gateway.h"
#include "outside/nbd.h"
#include "outside/uplink.h"
#include "virtio/basic/balloon.h"
#include "virtio/basic/entropy.h"
#include "virtio/basic/terminal.h"
#include "virtio/block/block.h"
#include "virtio/net/net.h"
#include "virtio/vsock/vsock.h"

void kind_serve(struct virtio_device *device, uint32_t events)
{
	switch (device->layout->kind) {
	case KIND_NET:
		net_serve(device, events);
		if (UNLIKELY(device->layout->outside))
			uplink_serve(device);
		break;
	case KIND_VSOCK:
		vsock_serve(device, events);
		if (UNLIKELY(device->layout->outside))
			gateway_serve(device);
		break;
	case KIND_BLOCK:
		if (device->layout->outside)
			nbd_serve(device);
		else
			block_serve(device);
		break;
	case KIND_CONSOLE:
		terminal_serve(device);
		break;
	case KIND_ENTROPY:
		entropy_serve(device);
		break;
	case KIND_BALLOON:
		balloon_serve(device, events);
		break;
	default:
		break;
	}
}

void kind_reset(struct virtio_device *device)
{
	switch (device->layout->kind) {
	case KIND_NET:
		net_reset(device);
		break;
	case KIND_VSOCK:
		vsock_reset(device);
		if (device->layout->outside)
			gateway_reset();
		break;
	case KIND_BLOCK:
		if (device->layout->outside)
			nbd_reset(device);
		else
			block_reset(device);
		break;
	case KIND_CONSOLE:
		terminal_reset();
		break;
	case KIND_BALLOON:
		balloon_reset();
		break;
	default:
		break;
	}
}

void kind_carry(struct virtio_device *device, struct piece *piece)
{
	switch (device->layout->kind) {
	case KIND_NET:
		net_carry(device, piece);
		break;
	case KIND_VSOCK:
		vsock_carry(device, piece);
		break;
	case KIND_BLOCK:
		/* A server's disk has been drained. */
		if (!device->layout->outside)
			block_carry(device, piece);
		break;
	case KIND_CONSOLE:
		terminal_carry(piece);
		break;
	case KIND_BALLOON:
		balloon_carry(piece);
		break;
	default:
		break;
	}
}

void kind_power_off(struct virtio_device *device)
{
	if (device->layout->kind == KIND_BLOCK && !device->layout->outside)
		block_power_off(device);
}
