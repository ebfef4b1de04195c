/* The runtime picks each record, so the core can end an export, but not leave anything out of it. */
#include "transfer/session.h"

static int32_t send(uint32_t window, struct sva_record_head head, const void *data)
{
	struct sva_record *record = &session->record;

	record->head = head;
	crypto_aead_chacha20poly1305_ietf_encrypt_detached(record->data, record->head.tag, NULL, data, head.size,
							   (const uint8_t *)&head, RECORD_ASSOCIATED_SIZE, NULL,
							   NONCE(session->records++), session->key);
	copy_bytes(window_pointer(window), record, sizeof(head) + head.size);
	return SVA_EXPORT_RECORD;
}

static int32_t send_state(uint32_t window, enum sva_record_kind kind, uint64_t place, const void *data, uint32_t size)
{
	return send(window, (struct sva_record_head){.place = place, .kind = kind, .size = size}, data);
}

static int32_t send_domain(uint32_t window)
{
	struct saved_domain *saved = (struct saved_domain *)session->record.data;

	self.domain->ram_watchers |= WATCHED_BY_EXPORT;
	session->stage = SESSION_EXPORTS_RAM;
	saved->version = TRANSFER_VERSION;
	saved->arch_capabilities = self.domain->arch_capabilities;
	saved->tsc_hz = host.tsc_hz;
	copy_bytes(saved->measurement, self.domain->measurement, sizeof(saved->measurement));
	copy_bytes(&saved->header, &self.domain->header, sizeof(saved->header));
	return send_state(window, SVA_RECORD_DOMAIN, 0, saved, sizeof(*saved));
}

static bool is_zeros(const uint64_t *page)
{
#pragma clang loop unroll_count(8)
	for (uint32_t i = 0; page && i < PAGE_SIZE / sizeof(*page); i += 4)
		if (page[i] | page[i + 1] | page[i + 2] | page[i + 3])
			return false;
	return true;
}

/* Sends the next run of changed pages that are all zeros, or none is. A write meanwhile is for the next pass. */
static int32_t send_pages(uint32_t window)
{
	bool blank = ram_starts_blank((gpa_t){session->unit_address});
	struct sva_record_head head = {};
	const uint8_t *data = NULL;

	for (; session->pages_left && head.size < SVA_RECORD_DATA; session->pages_left--) {
		uint32_t index = PAGES_PER_UNIT - session->pages_left;
		gpa_t address = {session->unit_address + index * PAGE_SIZE};

		if (!session->changed[index] && head.pages)
			break;
		if (!session->changed[index])
			continue;

		const uint8_t *page = blank ? ram_map(address, FRAME_READ) : ram_reach(address, FRAME_READ);
		enum sva_record_kind kind = is_zeros((const uint64_t *)page) ? SVA_RECORD_ZEROS : SVA_RECORD_RAM;

		if (!page && !blank && !head.pages)
			return SVA_UNBOUND;
		if (head.pages && (kind != head.kind || (!page && !blank)))
			break;
		if (!head.pages++) {
			head.place = address.raw;
			head.kind = kind;
			data = page;
		}
		head.size += kind == SVA_RECORD_RAM ? PAGE_SIZE : 0;
	}
	return head.pages ? send(window, head, data) : SVA_EXPORT_NOTHING;
}

/* Whether nothing has run since the pass began. */
static bool is_held(bool may_begin)
{
	struct domain *domain = self.domain;

	lock_acquire(&domain->lock);

	bool suspended = domain->suspended_vcpus && domain->suspended_vcpus == domain_all_vcpus(domain);

	if (suspended && may_begin)
		domain->hold = HELD_BY_EXPORT;
	return domain_unlock_with(suspended && domain->hold == HELD_BY_EXPORT);
}

static int32_t pass_over_ram(uint32_t window)
{
	const struct sva_range *ram = self.domain->header.ram;

	if (session->pages_left)
		return shootdown_has_passed(session->protected_at) ? send_pages(window) : SVA_BUSY;
	if (session->next >= ram[0].size + ram[1].size) {
		session->next = 0;
		session->stage = is_held(false) ? SESSION_EXPORTS_STATE : SESSION_EXPORTS_RAM;
		return SVA_EXPORT_PASS_DONE;
	}
	if (!session->next)
		is_held(true);
	session->unit_address = session->next + (session->next < ram[0].size ? ram[0].base : ram[1].base - ram[0].size);
	session->next += UNIT_SIZE;

	gpa_t start = {session->unit_address};
	struct sva_record_head zeros = {.place = start.raw, .kind = SVA_RECORD_ZEROS, .pages = PAGES_PER_UNIT};

	if (!ram_take_changes(start, session->number, session->changed))
		return SVA_EXPORT_NOTHING;
	/* If it is bound after this, it is writable, and so counts as changed in the next pass. */
	if (ram_starts_blank(start) && !ram_binding(start)->unit)
		return send(window, zeros, NULL);
	session->pages_left = PAGES_PER_UNIT;
	session->protected_at = frame_shoot_down(self.domain->id);
	return SVA_EXPORT_NOTHING;
}

static int32_t send_next_state(uint32_t window)
{
	uint64_t index = session->next++, slot = index - self.domain->header.vcpus;
	struct saved_end end = {rdtsc() - self.domain->launch_tsc, self.domain->pci_address};

	if (index < self.domain->header.vcpus)
		return send_state(window, SVA_RECORD_VCPU, index, vcpu_state_with_mail(index),
				  sizeof(struct saved_vcpu));
	if (device_at(slot))
		return send_state(window, SVA_RECORD_DEVICE, slot, &device_at(slot)->resets, DEVICE_STATE_SIZE);
	if (slot < SVA_MAX_DEVICES)
		return SVA_EXPORT_NOTHING;
	session->stage = SESSION_NONE;
	lock_acquire(&self.domain->lock);
	ram_merge_pages();
	lock_release(&self.domain->lock);
	/* Once a vCPU has retired, its state and the RAM may have been wiped before they were read. */
	return is_held(false) ? send_state(window, SVA_RECORD_END, 0, &end, sizeof(end)) : SVA_DENIED;
}

int32_t export_step(uint32_t window)
{
	if (!session_enter(window, SESSION_EXPORTS_DOMAIN, SESSION_EXPORTS_STATE))
		return SVA_DENIED;

	int32_t result;

	if (session->stage == SESSION_EXPORTS_DOMAIN)
		result = send_domain(window);
	else
		result = session->stage == SESSION_EXPORTS_RAM ? pass_over_ram(window) : send_next_state(window);
	shootdown_serve();
	return lock_release_with(&session->lock, result);
}

enum sva_status export_own(uint32_t window, uint64_t place, uint32_t size)
{
	if (size > SVA_RECORD_DATA || !session_enter(window, SESSION_EXPORTS_RAM, SESSION_EXPORTS_STATE))
		return SVA_DENIED;
	send_state(window, SVA_RECORD_CORE, place, window_pointer(window) + sizeof(struct sva_record_head), size);
	return lock_release_with(&session->lock, SVA_OK);
}
