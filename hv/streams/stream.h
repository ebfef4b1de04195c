/*
 * A domain's end of a stream: bytes in both directions between its core and the host, in bounded memory. The host
 * opens and closes connections, and the domain accepts them. No call waits. One thread at a time uses a stream.
 *
 * Whenever there may be a connection, input or room, the domain is told: its own thread is woken or, if the stream is
 * a device's, that device is signalled.
 */
#pragma once

#include "streams/layout.h"

/* True once for each connection that the host opens. It starts empty, and the last one is gone. */
bool stream_accept(const struct stream *stream);
/* Whether the accepted connection still stands. If not, it has neither input nor room. */
bool stream_is_open(const struct stream *stream);

/* Bytes that can be read or written now. Waiting for up to half of `stream->size` of either is safe. */
uint32_t stream_input(const struct stream *stream);
uint32_t stream_room(const struct stream *stream);

/* All of `size`, or false and nothing. */
bool stream_read(const struct stream *stream, void *to, uint32_t size);
bool stream_write(const struct stream *stream, const void *from, uint32_t size);

/* Without a copy. A span may be shorter than asked for, where the ring wraps. */
struct span {
	uint8_t *bytes;
	uint32_t size;
};

/* Within stream_input(): look, then consume. */
struct span stream_input_span(const struct stream *stream, uint32_t offset, uint32_t size);
void stream_peek(const struct stream *stream, void *to, uint32_t size);
void stream_consume(const struct stream *stream, uint32_t size);
/* Within stream_room(): fill, then commit. */
struct span stream_room_span(const struct stream *stream, uint32_t offset, uint32_t size);
void stream_commit(const struct stream *stream, uint32_t size);
