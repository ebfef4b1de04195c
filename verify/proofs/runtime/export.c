/* An export is whole: one page is watched, and stands for all. */
#include "model/session_world.h"

static struct binding some_binding;

#define ram_binding(address) (&some_binding)

#include "transfer/export.c"

UNWIND(send_pages, 0, 5);
UNWIND(is_zeros, 0, 2);

static uint64_t watched, passed_epoch, new_epoch, first_number;
static bool owed;      /* the owner lacks what the page holds */
static bool shows;     /* ram_take_changes() would name it */
static bool is_absent; /* from the EPT */
static bool is_blank;
static uint64_t unit_words[PAGES_PER_UNIT][PAGE_SIZE / 8];
static struct saved_vcpu some_vcpu;
static uint32_t sealed_count;
static struct sva_record_head sealed_head;

static bool is_watched_unit(uint64_t address)
{
	return address / UNIT_SIZE == watched / UNIT_SIZE;
}

static uint64_t *watched_page(void)
{
	return unit_words[watched % UNIT_SIZE / PAGE_SIZE];
}

bool ram_take_changes(gpa_t start, uint32_t export, bool changed[PAGES_PER_UNIT])
{
	bool named = shows && is_watched_unit(start.raw);

	check(domain_has_ram_at(&my_domain, start) && start.raw % UNIT_SIZE == 0, "a unit of RAM is asked about");
	check(export == my_session.number && my_domain.ram_watchers & WATCHED_BY_EXPORT,
	      "the runtime's writes are logged");
	for (uint32_t i = 0; i < PAGES_PER_UNIT; i++)
		changed[i] = either() || (named && start.raw + i * PAGE_SIZE == watched);
	shows &= !named;
	return named || either();
}

bool ram_starts_blank(gpa_t address)
{
	return is_blank;
}

uint8_t *ram_map(gpa_t address, enum frame_access access)
{
	check(my_session.protected_at <= passed_epoch, "a page is read only when no CPU can write it unseen");
	if (address.raw == watched ? is_absent : either())
		return NULL;
	return (uint8_t *)unit_words[address.raw % UNIT_SIZE / PAGE_SIZE];
}

uint8_t *ram_reach(gpa_t address, enum frame_access access)
{
	return ram_map(address, access);
}

void ram_merge_pages(void)
{
}

uint64_t frame_shoot_down(uint32_t domain)
{
	return new_epoch;
}

void shootdown_serve(void)
{
}

bool shootdown_has_passed(uint64_t epoch)
{
	return epoch <= passed_epoch;
}

const struct saved_vcpu *vcpu_state_with_mail(uint64_t index)
{
	check(index < my_domain.header.vcpus && my_domain.hold == HELD_BY_EXPORT, "the vCPU exists, and cannot run");
	return &some_vcpu;
}

void copy_bytes(void *to, const void *from, size_t size)
{
	check(__CPROVER_w_ok(to, size) && __CPROVER_r_ok(from, size), "a copy stays in its objects");
	if (__CPROVER_same_object(to, &cores_record))
		check(from == &my_session.record && sealed_count == 1 && size == sizeof(sealed_head) + sealed_head.size,
		      "the core gets the sealed record, and nothing else");
}

static void note_pages(const uint8_t *plain)
{
	const uint64_t *page = watched_page();

	if (watched - sealed_head.place >= sealed_head.pages * PAGE_SIZE)
		return;
	if (sealed_head.kind == SVA_RECORD_ZEROS)
		check(is_absent ? is_blank : !(page[0] | page[1] | page[2] | page[3]), "only zeros pass for zeros");
	else
		check(!is_absent && plain + (watched - sealed_head.place) == (const uint8_t *)page &&
			      sealed_head.size == sealed_head.pages * PAGE_SIZE,
		      "a record has the pages that it names");
	owed = false;
}

int crypto_aead_chacha20poly1305_ietf_encrypt_detached(uint8_t *sealed, uint8_t *tag, unsigned long long *tag_size,
						       const uint8_t *plain, unsigned long long size,
						       const uint8_t *associated, unsigned long long associated_size,
						       const uint8_t *unused, const uint8_t *nonce, const uint8_t *key)
{
	check_cipher_use(associated, associated_size, nonce, key, first_number + sealed_count++);
	sealed_head = *(const struct sva_record_head *)associated;
	check(sealed == my_session.record.data && tag == my_session.record.head.tag && size == sealed_head.size,
	      "it is sealed where the core cannot reach");
	check(size <= sizeof(cores_record.data) && (!size || __CPROVER_r_ok(plain, size)), "the data fits");
	check(__CPROVER_same_object(plain, &cores_record) == (sealed_head.kind == SVA_RECORD_CORE),
	      "what the core wrote passes for nothing else");
	if (sealed_head.kind == SVA_RECORD_RAM || sealed_head.kind == SVA_RECORD_ZEROS)
		note_pages(plain);
	return 0;
}

static bool is_waiting_in_this_unit(void)
{
	uint32_t index = watched % UNIT_SIZE / PAGE_SIZE;

	return is_watched_unit(my_session.unit_address) && my_session.changed[index] &&
	       PAGES_PER_UNIT - index <= my_session.pages_left;
}

/* A guest's write sets `owed` and `shows`, and so keeps this unless the domain is held. */
static bool is_on_its_way(void)
{
	const struct sva_range *ram = my_domain.header.ram;
	uint64_t offset = watched < ram[1].base ? watched : watched - ram[1].base + ram[0].size;
	bool held = my_domain.hold == HELD_BY_EXPORT;

	if (my_session.stage == SESSION_EXPORTS_DOMAIN)
		return !held && shows && !my_session.pages_left && !my_session.next;
	if (my_session.stage == SESSION_EXPORTS_STATE)
		return held && !owed;
	return my_session.stage != SESSION_EXPORTS_RAM ||
	       (my_domain.ram_watchers & WATCHED_BY_EXPORT && my_session.next % UNIT_SIZE == 0 &&
		(!owed || is_waiting_in_this_unit() || (shows && (!held || offset >= my_session.next))));
}

static void any_export(void)
{
	any_session();
	watched = any_below(8 * PAGES_PER_UNIT) * PAGE_SIZE;
	owed = either();
	shows = either();
	is_absent = either();
	is_blank = either();
	some_binding.unit = is_absent ? either() : 1;
	havoc(passed_epoch);
	havoc(new_epoch);
	__CPROVER_havoc_object(unit_words);
	first_number = my_session.records;
	assume(domain_has_ram_at(&my_domain, (gpa_t){watched}) && is_on_its_way());
	assume(my_domain.hold != HELD_BY_IMPORT || my_session.stage >= SESSION_IMPORTS);
}

PROOF(sva_export)
{
	any_export();

	enum hold hold = my_domain.hold;
	uint64_t next = my_session.next;
	bool had_state = my_session.stage == SESSION_EXPORTS_STATE, had_pages = my_session.pages_left;
	bool all_suspended = my_domain.suspended_vcpus == domain_all_vcpus(&my_domain) && my_domain.header.vcpus;
	int32_t result = export_step(any(uint32_t));

	check_unlocked();
	check(is_on_its_way(), "a page that the owner lacks will be sent before the vCPUs are");
	check(my_session.records == first_number + sealed_count && sealed_count == (result == SVA_EXPORT_RECORD),
	      "no nonce is used twice");
	check(my_domain.hold == hold || (my_domain.hold == HELD_BY_EXPORT && all_suspended),
	      "it holds only a domain that has stopped, and frees none");
	check(implies(sealed_count, my_session.launch == my_domain.launch), "all records are of one launch");
	if (!had_pages && my_session.pages_left)
		check(my_session.protected_at == new_epoch, "pages wait for a new shootdown");
	if (had_state && result > 0)
		check(my_session.next == next + 1 &&
			      implies(next < my_domain.header.vcpus,
				      sealed_head.kind == SVA_RECORD_VCPU && sealed_head.place == next) &&
			      implies(device_at(next - my_domain.header.vcpus), sealed_head.kind == SVA_RECORD_DEVICE),
		      "each vCPU and each device has its turn");
	if (sealed_head.kind == SVA_RECORD_END)
		check(had_state && all_suspended && next >= my_domain.header.vcpus + SVA_MAX_DEVICES,
		      "the end follows all the rest, and no vCPU has retired");
}

PROOF(sva_export_own)
{
	any_export();

	enum sva_status status = export_own(any(uint32_t), any(uint64_t), any(uint32_t));

	check_unlocked();
	check(is_on_its_way() && my_session.records == first_number + sealed_count, "no nonce is used twice");
	check(status == SVA_OK ? sealed_head.kind == SVA_RECORD_CORE : !sealed_count, "it seals only the core's own");
}
