/* The host's end of a stream, straight on its rings. streams.c has the carrier that lies between. */
#pragma once

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "streams/stream.h"

enum : uint32_t {
	FREE_ADDRESS = STREAM_TABLE_ADDRESS /* for a stream; only the carrier reads the table */
};

/* Zeros, with nothing behind their last page. */
static inline void *map_at(uint32_t address, size_t size)
{
	void *bytes = mmap(window_at(address), size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	assert(bytes == window_at(address));
	return bytes;
}

static inline void host_map(const struct stream *stream)
{
	map_at(stream->address, STREAM_HEADER_SIZE + 2 * stream->size);
}

static inline void host_close(const struct stream *stream)
{
	stream_header(stream)->connection += stream_header(stream)->connection % 2;
}

static inline void host_open(const struct stream *stream)
{
	host_close(stream);
	stream_header(stream)->connection++;
}

static inline uint32_t host_room(const struct stream *stream)
{
	return stream_is_open(stream) ? stream->size - stream_input(stream) : 0;
}

static inline void host_write(const struct stream *stream, const void *bytes, uint32_t size)
{
	struct stream_positions *input = &stream_header(stream)->input;
	uint8_t *ring = stream_rings(stream) + stream->size;
	uint32_t start = input->added % stream->size, first = (uint32_t)min(size, stream->size - start);

	assert(size <= host_room(stream));
	memcpy(ring + start, bytes, first);
	memcpy(ring, (const uint8_t *)bytes + first, size - first);
	input->added += size;
}

/* Copies output that must be there, and moves `position` past it. It makes no room. */
static inline void host_look(const struct stream *stream, uint32_t *position, void *to, uint32_t size)
{
	const struct stream_positions *output = &stream_header(stream)->output;
	uint32_t start = *position % stream->size, first = (uint32_t)min(size, stream->size - start);

	assert(size <= output->added - *position && output->added - output->taken <= stream->size);
	memcpy(to, stream_rings(stream) + start, first);
	memcpy((uint8_t *)to + first, stream_rings(stream), size - first);
	*position += size;
}

/* Makes room, by up to `size` bytes. */
static inline void host_take(const struct stream *stream, uint32_t size)
{
	struct stream_positions *output = &stream_header(stream)->output;

	if (stream_is_open(stream))
		output->taken += (uint32_t)min(size, output->added - output->taken);
}
