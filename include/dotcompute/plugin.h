/* The boundary between the runtime and a back end: a shared library named dotcompute-<name>.so that exports
 * dc_get_plugin. Every function may be called from any thread, and none may let an exception out. */
#ifndef DOTCOMPUTE_PLUGIN_H
#define DOTCOMPUTE_PLUGIN_H

#include <dotcompute/code_abi.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every later runtime takes a plugin of this version. New abilities arrive as extensions, or under a higher number as
 * members at the end of a struct, whose zero means what this version does. dc_binding, dc_graph_node,
 * dc_foreign_parameter and dc_matrices, which come in arrays or inside others, never grow. The runtime allocates and
 * zeroes all structs but dc_plugin, and takes a device to lack each DC_FEATURE_* that is newer than its plugin. */
#define DC_PLUGIN_VERSION 1

/* Each plugin defines these as it likes. */
typedef struct dc_device dc_device;
typedef struct dc_allocation dc_allocation;
typedef struct dc_module dc_module;
typedef struct dc_kernel dc_kernel;
typedef struct dc_queue dc_queue;
typedef struct dc_timestamp dc_timestamp;

/* A call that fails has done nothing, unless it returns one of the last two. The runtime relies on that when it makes
 * a call again, or gives the work to another device. */
typedef enum dc_status {
  DC_OK = 0,
  DC_FAILED = 1,
  DC_OUT_OF_MEMORY = 2,
  DC_UNSUPPORTED = 3, /* Only where a function says so. The runtime then takes another way. */
  DC_BUSY = 4,        /* The same call may succeed a little later. */
  DC_BAD_CODE = 5,    /* The device refuses this code, and may take code that is built afresh. */
  DC_INTERRUPTED = 6, /* Of a command: a part of it may run, and its number is used up. */
  /* The dc_device has stopped for good. Its memory is gone, and none of its commands will touch the host's again.
   * Everything made from it must still be releasable. */
  DC_DEVICE_LOST = 7
} dc_status;

enum { DC_PRIORITY_LOW = -1, DC_PRIORITY_NORMAL = 0, DC_PRIORITY_HIGH = 1 };

/* How on-chip memory that serves as either is divided. */
enum { DC_PREFER_NOTHING = 0, DC_PREFER_SHARED_MEMORY = 1, DC_PREFER_L1 = 2 };

/* Wishes, which a device without the ability ignores. Members may be added at the end. */
typedef struct dc_device_options {
  uint32_t size;             /* sizeof(dc_device_options) */
  uint32_t cache_preference; /* DC_PREFER_* */
  uint32_t vendor_libraries; /* 0 forbids opening libraries such as cuBLAS. */
  /* The application's `backend_options` for this back end: a name, its value, the next name, and so on up to a NULL.
   * They last for the call. */
  const char* const* settings;
} dc_device_options;

enum { DC_DEVICE_CPU = 0, DC_DEVICE_GPU = 1, DC_DEVICE_OTHER = 2 };

/* The default device is the first of the highest rank. */
enum { DC_RANK_ON_REQUEST = 0, DC_RANK_CPU = 100, DC_RANK_PORTABLE_GPU = 200, DC_RANK_NATIVE_GPU = 300 };

enum { DC_PLACE_UNKNOWN = 0, DC_PLACE_DISCRETE = 1, DC_PLACE_INTEGRATED = 2 };

/* The strings last as long as the plugin. Zero is the usual value of the members from `missing_features` on. */
typedef struct dc_device_info {
  const char* name;
  const char* vendor;
  const char* driver;
  const char* const* targets; /* Those that it can run, best first. Ends with NULL. */
  uint32_t kind;
  uint32_t rank;
  uint32_t compute_units;
  uint32_t shares_host_memory; /* Whether memory_import is worth trying. */
  uint64_t memory_bytes;
  int64_t max_group_size;
  int64_t max_group_extent[3];
  int64_t preferred_group_size;  /* For a large grid. A power of two. */
  int64_t preferred_group_width; /* A group does best with a multiple of this along x. A power of two. */
  uint64_t max_shared_bytes;     /* Of one group: a kernel's own and launch-sized together. */
  uint32_t missing_features;     /* DC_FEATURE_* */
  uint32_t max_bindings;         /* Of one launch, a journal included; 0 for no limit of its own. */
  uint32_t place;                /* DC_PLACE_*, of a GPU. */
  const char* const* properties; /* What else is known: a name, its value, the next name, and so on up to a NULL. */
  uint32_t ordered_groups;       /* Whether a group may wait for earlier ones. It then also has 64-bit atomics. */
  double peak_bytes_per_second;  /* Of its memory. */
} dc_device_info;

enum { DC_ACCESS_READ = 1, DC_ACCESS_WRITE = 2 };

/* Bytes of an allocation. Only a launch can get an empty binding, whose allocation is NULL. */
typedef struct dc_binding {
  dc_allocation* allocation;
  uint64_t offset;
  uint64_t length;
  uint32_t access;
} dc_binding;

/* No size is zero, and the group is within the limits of the device and the kernel. The grid may be of any size. */
typedef struct dc_launch {
  dc_kernel* kernel;
  int64_t grid_size[3];
  int64_t group_size[3];
  int64_t grid_offset[3]; /* Only the items from here up to grid_end run. A group's corner, inside the grid. */
  int64_t grid_end[3];    /* Beyond grid_offset, up to grid_size. It cuts no group whose items meet. */
  const dc_binding* bindings;
  uint32_t binding_count;
  uint32_t scalar_size;
  const void* scalars;   /* Can be read up to the next multiple of DC_SCALAR_ALIGNMENT. */
  dc_fault* fault;       /* Zeroed, and this launch's alone until it is done. NULL if the kernel cannot trap. */
  uint64_t tag;          /* For dc_fault. */
  uint64_t shared_bytes; /* Launch-sized shared memory for each group. */
  /* Whether the kernel is a checked build, whose last binding is a dc_journal. A back end may ignore this. */
  uint32_t checked;
  /* Whether a group that the grid's edge cuts short runs as a smaller group of its own; see code_abi.h. DC_FORMAT_CPU
   * code sees to that by itself. */
  uint32_t shrinks_edge_groups;
} dc_launch;

typedef struct dc_plugin {
  uint32_t version;           /* DC_PLUGIN_VERSION */
  uint32_t size;              /* sizeof(dc_plugin) */
  const char* id;             /* The same in every release, such as "dotcompute.cuda". */
  const char* title;          /* For people. */
  const char* release;        /* The plugin's own version. */
  const char* format;         /* The code that module_load takes: a DC_FORMAT_*. */
  const char* const* targets; /* Every target that a device could list, on any machine. Ends with NULL. */

  /* Why the calling thread's last call did not return DC_OK. */
  const char* (*last_error)(void);
  /* An optional table of further functions, or NULL. See plugin_extensions.h. */
  const void* (*extension)(const char* name);

  /* Opens the driver, which nothing does before. Called each time that a runtime loads the plugin. Fails with the
   * reason if there is no device. */
  dc_status (*start)(uint32_t* device_count);
  dc_status (*device_info)(uint32_t index, dc_device_info* info);
  /* A device may be open several times at once. It is closed after everything made from it has been released. */
  dc_status (*device_open)(uint32_t index, const dc_device_options* options, dc_device** device);
  void (*device_close)(dc_device* device);

  /* The runtime releases nothing that unfinished work uses. Releases cannot fail, and may come while the process
   * exits, after the driver has shut down. */
  dc_status (*memory_available)(dc_device* device, uint64_t* bytes);
  /* Aligned to at least 64 bytes. */
  dc_status (*memory_allocate)(dc_device* device, uint64_t bytes, dc_allocation** allocation);
  /* Lets the device work in host memory, which stays the caller's. May be DC_UNSUPPORTED. */
  dc_status (*memory_import)(dc_device* device, void* host, uint64_t bytes, dc_allocation** allocation);
  void (*memory_release)(dc_device* device, dc_allocation* allocation);

  dc_status (*module_load)(dc_device* device, const void* code, size_t size, dc_module** module);
  /* The kernel lasts as long as its module. */
  dc_status (*module_kernel)(dc_module* module, const char* symbol, dc_kernel** kernel, int64_t* max_group_size);
  void (*module_release)(dc_module* module);

  /* A record that kernels and the host can both write, the host also after the device is lost. It lasts until the
   * device is closed, and serves one launch after another. */
  dc_status (*fault_create)(dc_device* device, dc_fault** fault);

  /* `priority` is a DC_PRIORITY_*. */
  dc_status (*queue_create)(dc_device* device, int32_t priority, dc_queue** queue);
  void (*queue_release)(dc_queue* queue);
  /* Both give the number of the last command known to be done, and may be called at any time by several threads.
   * queue_wait blocks until that is at least `sequence`. Repeated polls must see every command finish. Any failure
   * of these two counts as DC_DEVICE_LOST, and must keep its promise. */
  dc_status (*queue_poll)(dc_queue* queue, uint64_t* done);
  dc_status (*queue_wait)(dc_queue* queue, uint64_t sequence, uint64_t* done);

  /* Commands. They run in order, and are given to a queue by one thread at a time. `sequence` numbers them from 1; a
   * call that fails does not use its number up. Arguments are copied, except the host memory of an upload or a
   * download, which stays valid until the command is done. */
  dc_status (*launch)(dc_queue* queue, uint64_t sequence, const dc_launch* launch);
  /* The two are of one length, and do not overlap. */
  dc_status (*copy)(dc_queue* queue, uint64_t sequence, const dc_binding* from, const dc_binding* to);
  /* Offset and length are multiples of `size`. May be DC_UNSUPPORTED unless `size` is 1. */
  dc_status (*fill)(dc_queue* queue, uint64_t sequence, const dc_binding* to, const void* pattern, size_t size);
  dc_status (*upload)(dc_queue* queue, uint64_t sequence, const void* from, const dc_binding* to);
  dc_status (*download)(dc_queue* queue, uint64_t sequence, const dc_binding* from, void* to);
  /* Holds later commands until a command of another queue of the same dc_device is done. That queue may be released,
   * once idle, before this command runs. */
  dc_status (*follow)(dc_queue* queue, uint64_t sequence, dc_queue* other, uint64_t other_sequence);
  dc_status (*timestamp)(dc_queue* queue, uint64_t sequence, dc_timestamp** timestamp);

  /* Both commands are done. */
  dc_status (*timestamp_elapsed)(dc_device* device, dc_timestamp* from, dc_timestamp* to, double* milliseconds);
  void (*timestamp_release)(dc_device* device, dc_timestamp* timestamp);
} dc_plugin;

/* A plugin is unloaded once everything made from it is released. One that cannot bear that, for example because it
 * has threads of its own, is linked with `-z nodelete`.
 *
 * Starts nothing. A plugin that does not speak `runtime_version` returns a table of the version that it does. */
__attribute__((visibility("default"))) const dc_plugin* dc_get_plugin(uint32_t runtime_version);

#ifdef __cplusplus
}
#endif

#endif
