#include "streams/stream.h"

#include "base/util.h"
#include "control/control.h"

#include <string.h>

bool stream_accept(const struct stream *stream)
{
	struct stream_header *header = stream_header(stream);
	uint32_t connection = header->connection;

	if (connection % 2 == 0 || connection == header->accepted)
		return false;
	header->output.added = header->output.taken = 0;
	header->input.added = header->input.taken = 0;
	header->accepted = connection;
	control_attend_to(stream->domain);
	return true;
}

bool stream_is_open(const struct stream *stream)
{
	uint32_t accepted = stream_header(stream)->accepted;

	return accepted % 2 && accepted == stream_header(stream)->connection;
}

static uint32_t held(const struct stream_positions *positions)
{
	return positions->added - positions->taken;
}

uint32_t stream_input(const struct stream *stream)
{
	return stream_is_open(stream) ? held(&stream_header(stream)->input) : 0;
}

uint32_t stream_room(const struct stream *stream)
{
	return stream_is_open(stream) ? stream->size - held(&stream_header(stream)->output) : 0;
}

static struct span span_of(uint8_t *ring, uint32_t ring_size, uint32_t position, uint32_t size)
{
	uint32_t start = position & (ring_size - 1);

	return (struct span){ring + start, (uint32_t)min(size, ring_size - start)};
}

struct span stream_input_span(const struct stream *stream, uint32_t offset, uint32_t size)
{
	uint32_t position = stream_header(stream)->input.taken + offset;

	return span_of(stream_rings(stream) + stream->size, stream->size, position, size);
}

struct span stream_room_span(const struct stream *stream, uint32_t offset, uint32_t size)
{
	return span_of(stream_rings(stream), stream->size, stream_header(stream)->output.added + offset, size);
}

void stream_peek(const struct stream *stream, void *to, uint32_t size)
{
	for (uint32_t done = 0; done < size;) {
		struct span span = stream_input_span(stream, done, size - done);

		memcpy((uint8_t *)to + done, span.bytes, span.size);
		done += span.size;
	}
}

void stream_consume(const struct stream *stream, uint32_t size)
{
	uint32_t before = atomic_fetch_add(&stream_header(stream)->input.taken, size);

	if ((before ^ (before + size)) >= stream_credit_step(stream))
		control_attend_to(stream->domain);
}

void stream_commit(const struct stream *stream, uint32_t size)
{
	stream_header(stream)->output.added += size;
	control_attend_to(stream->domain);
}

bool stream_read(const struct stream *stream, void *to, uint32_t size)
{
	if (stream_input(stream) < size)
		return false;
	stream_peek(stream, to, size);
	stream_consume(stream, size);
	return true;
}

bool stream_write(const struct stream *stream, const void *from, uint32_t size)
{
	if (stream_room(stream) < size)
		return false;
	for (uint32_t done = 0; done < size;) {
		struct span span = stream_room_span(stream, done, size - done);

		memcpy(span.bytes, (const uint8_t *)from + done, span.size);
		done += span.size;
	}
	stream_commit(stream, size);
	return true;
}
