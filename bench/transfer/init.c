/*
 * The guest that is saved and moved. It times the runtime's own build of the cipher and the hash, fills `data_mib` of
 * its RAM, and then writes to `hot_pages` of that every 10 ms.
 */
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	TIMED_BYTES = 1 << 20,
	TIMED_ROUNDS = 5,
	HOT_STRIDE = 5, /* in pages, so that they are no single run */
	PERIOD_US = 10000,
};

/* The library's support code names the runtime's. */
[[noreturn]] void panic(const char *)
{
	abort();
}

static size_t setting(const char *name)
{
	return strtoul(getenv(name) ?: "0", nullptr, 10);
}

static void encrypt_data(unsigned char *data)
{
	static const unsigned char key[crypto_aead_chacha20poly1305_ietf_KEYBYTES] = {1}, nonce[12] = {};
	unsigned char tag[crypto_aead_chacha20poly1305_ietf_ABYTES];

	crypto_aead_chacha20poly1305_ietf_encrypt_detached(data, tag, nullptr, data, TIMED_BYTES, nullptr, 0, nullptr,
							   nonce, key);
}

static void hash_data(unsigned char *data)
{
	crypto_generichash(data, crypto_generichash_BYTES, data, TIMED_BYTES, nullptr, 0);
}

static unsigned long long least_ticks(void (*work)(unsigned char *), unsigned char *data)
{
	unsigned long long least = -1;

	for (int round = 0; round < TIMED_ROUNDS; round++) {
		unsigned long long start = __builtin_ia32_rdtsc();

		work(data);

		unsigned long long ticks = __builtin_ia32_rdtsc() - start;

		least = ticks < least ? ticks : least;
	}
	return least;
}

int main(void)
{
	size_t size = setting("data_mib") << 20, hot = setting("hot_pages");
	unsigned char *data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED || size < TIMED_BYTES || hot * HOT_STRIDE * PAGE > size || sodium_init())
		return 1;
	for (size_t i = 0; i < size / sizeof(size_t); i++)
		((size_t *)data)[i] = (i + 1) * 0x9e3779b97f4a7c15;
	printf("transfer-guest %llu and %llu ticks for %d bytes.\n", least_ticks(encrypt_data, data),
	       least_ticks(hash_data, data), TIMED_BYTES);
	if (!hot)
		pause(); /* no signal comes */
	for (;; usleep(PERIOD_US))
		for (size_t page = 0; page < hot; page++)
			((volatile unsigned char *)data)[page * HOT_STRIDE * PAGE]++;
}
