/*
 * The part of senka/sva.h for the bulk disk: an ATA drive that `senka run` adds to its machine, and whose file is
 * memory shared with the command line. An image for a real machine has none.
 */
#pragma once

enum {
	SVA_SECTOR_SIZE = 512,
	SVA_BULK_SECTORS = 16, /* in one call */
};

/*
 * For the control thread alone, since all domains' streams cross the disk. Moves `count` sectors, and waits for the
 * drive. SVA_ABSENT: there is no bulk disk, whatever `count` is. SVA_BUSY: it has failed.
 */
enum sva_status sva_bulk_transfer(uint32_t sector, uint32_t count, void *buffer, bool write);
