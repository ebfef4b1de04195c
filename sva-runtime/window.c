/* The records that the runtime writes into the core's memory. The linker script places them. */
#include <senka/sva.h>

__attribute__((section(".bss..window_global"))) struct sva_system sva_system;
__attribute__((section(".bss..window_global"))) struct sva_iommu sva_iommu;
__attribute__((section(".bss..window_thread"))) struct sva_exit sva_exit;
__attribute__((section(".bss..window_thread"))) struct sva_chain sva_chain;
__attribute__((section(".bss..window_domain"))) struct sva_device sva_devices[SVA_MAX_DEVICES];
