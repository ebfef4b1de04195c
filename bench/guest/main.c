/*
 * The microbenchmark guest. `rows=A,B` chooses the rows; without it, all run that need no special system. It prints
 *   bench-machine hypervisor=NAME cpus=N tsc_hz=N
 *   bench ROW median=N mean=N min=N samples=N     in TSC ticks, the timing loop (the row "loop") included
 *   bench-skipped ROW needs WHAT
 * and only after the last sample, so that no console traffic disturbs one.
 */
#include "rows.h"

enum {
	MAX_RESULTS = 64
};

struct result {
	const struct row *row;
	const char *missing;
	uint64_t median, mean, min;
};

static uint64_t samples[MAX_SAMPLES];

static unsigned sample_count(const struct row *row)
{
	return row->samples ? row->samples : MAX_SAMPLES;
}

[[gnu::noinline]] static uint64_t time_once(void (*operation)(void))
{
	uint64_t start = rdtsc();

	operation();
	return rdtsc() - start;
}

static uint64_t take_sample(const struct row *row)
{
	if (row->prepare)
		row->prepare();
	return time_once(row->operation ? row->operation : *row->chosen_operation) / (row->round_trip ? 2 : 1);
}

static void sort_samples(unsigned count)
{
	for (unsigned i = 1; i < count; i++) {
		uint64_t sample = samples[i];
		unsigned place = i;

		for (; place && samples[place - 1] > sample; place--)
			samples[place] = samples[place - 1];
		samples[place] = sample;
	}
}

static struct result measure(const struct row *row)
{
	const char *missing = row->set_up ? row->set_up() : nullptr;
	unsigned count = sample_count(row);
	uint64_t total = 0;

	if (missing)
		return (struct result){.row = row, .missing = missing};
	memset(samples, 0, sizeof(samples)); /* takes their page faults now */
	for (unsigned i = 0; i < WARM_UP_SAMPLES; i++)
		take_sample(row);
	for (unsigned i = 0; i < count; i++)
		total += samples[i] = take_sample(row);
	interrupts_off();
	if (row->finish)
		row->finish();
	sort_samples(count);
	return (struct result){.row = row, .median = samples[count / 2], .mean = total / count, .min = samples[0]};
}

static const struct row *find_row(const char *name)
{
	for (unsigned i = 0; i < row_count; i++) {
		if (item_is(name, rows[i].name))
			return &rows[i];
	}
	fatal("no row is called %.*s", (int)item_length(name), name);
}

static void report(const struct result *result)
{
	if (result->missing)
		printf("bench-skipped %s needs %s\n", result->row->name, result->missing);
	else
		printf("bench %s median=%lu mean=%lu min=%lu samples=%u\n", result->row->name, result->median,
		       result->mean, result->min, sample_count(result->row));
}

int guest_main(void)
{
	static struct result results[MAX_RESULTS];
	const char *chosen = option("rows");
	unsigned count = 0;

	for (const char *name = chosen; name; name = item_next(name)) {
		if (count == MAX_RESULTS)
			fatal("more than %d rows", MAX_RESULTS);
		results[count++] = measure(find_row(name));
	}
	for (unsigned i = 0; !chosen && i < row_count; i++) {
		if (!rows[i].on_request)
			results[count++] = measure(&rows[i]);
	}
	printf("bench-machine hypervisor=%s cpus=%u tsc_hz=%lu\n", hypervisor_name(), cpu_count(), tsc_hz());
	for (unsigned i = 0; i < count; i++)
		report(&results[i]);
	return 0;
}
