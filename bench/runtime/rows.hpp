/// Each row prints its figures, or throws `Absent`. It has a process to itself, and an empty cache folder.
#pragma once

namespace bench {

void cpu_launch();
void cpu_allocations();
void cpu_queue();
void cpu_wrap();
void cpu_start();

void cache_levels();
void cache_mixed();

void metal_compile();
void metal_cpu();
void metal_cuda();

void cuda_launch();
void cuda_pool();
void cuda_transfer();
void cuda_overlap();

void graph_cpu_fusion();
void graph_cuda_fusion();
void graph_build();
void graph_cuda_replay();
void graph_cuda_branches();

}  // namespace bench
