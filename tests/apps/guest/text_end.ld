/* Gives the code pages of its own, which the guard can seal. */
SECTIONS {
	.text_end : { . = ALIGN(4096); text_end = .; }
} INSERT AFTER .text;
