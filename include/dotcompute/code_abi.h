/* How a back end calls compiled kernels. The compiler's targets and the plugins that take their code agree on this
 * file and on nothing else. Stored bundles hold such code, so a layout changes only under a new format name. */
#ifndef DOTCOMPUTE_CODE_ABI_H
#define DOTCOMPUTE_CODE_ABI_H

#include <stdint.h>

/* The scalar block and 8 bytes for each binding take at most this many bytes together. */
#define DC_MAX_ARGUMENT_BYTES 3840
/* The scalar block starts at a multiple of this, and no value in it needs more. */
#define DC_SCALAR_ALIGNMENT 64
/* A kernel that uses barriers or subgroups never gets a larger group. */
#define DC_MAX_GROUP_ITEMS 1024
/* A group's launch-sized shared memory starts at a multiple of this. */
#define DC_SHARED_ALIGNMENT 64
/* In place of a trap site: there was no memory for what the items of a group keep across a barrier. */
#define DC_SITE_OUT_OF_MEMORY 0xFFFFFFFFU

/* Filled in by the first work-item that traps, for example in a failed assert. That item stops; the others go on. */
typedef struct dc_fault {
  uint32_t claimed; /* 0 until an item traps; set by compare-and-swap. */
  uint32_t site;    /* Indexes the kernel's trap sites in its bundle. */
  uint64_t tag;     /* Copied from the launch. */
  int64_t item[3];  /* The item's global id. */
} dc_fault;

/* A shared object for the host's loader. Each kernel is an exported dc_cpu_entry. */
#define DC_FORMAT_CPU "cpu-object-1"

typedef struct dc_cpu_launch {
  int64_t grid_size[3];
  int64_t group_size[3];
  int64_t group_count[3];
  void* const* bindings; /* The first element of each buffer argument. */
  const void* scalars;
  dc_fault* fault;
  uint64_t tag;
  uint64_t shared_bytes; /* Launch-sized. With the kernel's own, at most DC_CPU_SHARED_BYTES. */
} dc_cpu_launch;

/* Global ids from `begin` up to `end`: not empty, starting at a group's corner, ending at one or at the grid's edge. */
typedef struct dc_cpu_box {
  int64_t begin[3];
  int64_t end[3];
} dc_cpu_box;

/* Runs the items of `box` on the calling thread, which must be in the default floating-point mode and have
 * DC_CPU_STACK_BYTES of stack to spare. Quickest where the box starts and ends along x at multiples of 64. */
typedef void (*dc_cpu_entry)(const dc_cpu_launch* launch, const dc_cpu_box* box);
#define DC_CPU_STACK_BYTES (1024 * 1024)
#define DC_CPU_SHARED_BYTES (256 * 1024)

/* PTX text. Each kernel is an entry whose parameters are a dc_ptx_launch, one device address for each binding, and the
 * scalar block unless that is empty. A block is a group, and launch-sized shared memory is its dynamic shared memory.
 * A grid too large for one driver call is run in pieces. */
#define DC_FORMAT_PTX "ptx-1"

typedef struct dc_ptx_launch {
  int64_t first_item[3]; /* first_group * group size */
  uint32_t items[3];     /* In this piece; threads beyond do nothing. Blocks * block size stays below 2^31. */
  uint32_t reserved;
  int64_t first_group[3];
  int64_t grid_size[3]; /* Of the whole launch, as group_count is. */
  int64_t group_count[3];
  uint64_t fault; /* The device's address of a dc_fault. */
  uint64_t tag;
} dc_ptx_launch;

#endif
