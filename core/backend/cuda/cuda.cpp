#include "core/backend/cuda/cuda.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "core/analysis/work.h"
#include "core/backend/cuda/nvidia.h"
#include "core/backend/cuda/nvrtc.h"
#include "core/ir/rules/syntax.h"
#include "core/targets/gpu/codegen/kernels.h"

namespace offload::backend::cuda {
namespace {

constexpr int kMostGpus = 8;

// An H100 SXM under CUDA 13.0, as the text of XLA's GpuTargetConfigProto.
constexpr int64_t kH100Memory = 84'942'979'072;
constexpr std::string_view kH100 = R"(
  platform_name: "CUDA"
  device_description_str: "NVIDIA H100 80GB HBM3"
  dnn_version_info {{ major: 9 minor: 12 }}
  gpu_device_info {{
    name: "NVIDIA H100 80GB HBM3" device_vendor: "NVIDIA Corporation" device_address_bits: 64
    cuda_compute_capability {{ major: 9 feature_extension: ACCELERATED_FEATURES }}
    core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
    device_memory_size: {} memory_bandwidth: 3352320000000 l2_cache_size: 52428800
    shared_memory_per_core: 233472 shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
    registers_per_core_limit: 65536 registers_per_block_limit: 65536
    threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
    thread_dim_limit_x: 1024 thread_dim_limit_y: 1024 thread_dim_limit_z: 64
    block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
    driver_version: "13.0.0" runtime_version: "13.0.0" compile_time_toolkit_version: "13.0.0"
    dnn_version: "9.12.0" cub_version: "3.1.2"
  }})";

int count_of(std::string_view topology) {
  for (int count = 1; count <= kMostGpus; ++count) {
    if (topology == "h100" || topology == fmt::format("h100x{}", count)) return count;
  }
  throw runtime::Error(
      fmt::format(R"("{}" is not a topology of GPUs: give "h100", or "h100x2" to "h100x{}")", topology, kMostGpus));
}

// The folder of NVIDIA's libraries and tools that pip installs beside the plugin. It may not exist.
std::filesystem::path toolkit_of(const runtime::Plugin& plugin) {
  return plugin.path().parent_path().parent_path().parent_path() / "nvidia" / "cu13";
}

// The driver's pool gives freed memory back whenever the host waits, and mapping it again takes longer than most
// programs run. It still gives it up when something else in the process needs it.
void keep_freed_memory() {
  constexpr int kReleaseThreshold = 4;  // CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
  uint64_t all = UINT64_MAX;
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  void* pool = nullptr;
  for (int gpu = 0; driver != nullptr && call(driver, "cuDeviceGetDefaultMemPool", &pool, gpu); ++gpu) {
    call(driver, "cuMemPoolSetAttribute", pool, kReleaseThreshold, &all);
  }
}

}  // namespace

// XLA's own allocator takes three quarters of the memory at once. If it is told to grow instead, it never joins the
// pieces, and waits ten seconds before it refuses. CUDA's has none of those faults.
std::shared_ptr<runtime::Client> create_client(const std::shared_ptr<runtime::Plugin>& plugin,
                                               const hosts::Group* group) {
  runtime::Settings settings = {{"allocator", std::string("cuda_async")}, {"preallocate", false}};
  if (group) settings.insert({{"node_id", int64_t{group->rank()}}, {"num_nodes", int64_t{group->count()}}});
  try {
    auto client = runtime::Client::create(plugin, settings, group ? group->store() : nullptr);
    keep_freed_memory();
    return client;
  } catch (const runtime::Error& error) {
    throw runtime::Error(
        fmt::format("CUDA could not start: {}\nIt needs NVIDIA's driver 580 or newer, and a GPU of compute "
                    "capability 7.5 or more. To use the CPU, set OFFLOAD_DEVICE=cpu.",
                    error.what()));
  }
}

runtime::Settings compiler_flags(const runtime::Plugin& plugin) {
  // By default `Float64(Float32(x))` is `x`.
  runtime::Settings flags = {{"xla_allow_excess_precision", false}};
  // By default it prefers the tools in /usr/local/cuda, whatever their version.
  std::error_code ignored;
  if (const auto toolkit = toolkit_of(plugin); std::filesystem::exists(toolkit / "nvvm" / "libdevice", ignored)) {
    flags["xla_gpu_cuda_data_dir"] = toolkit.string();
  }
  return flags;
}

runtime::Settings tuning_flags(const ir::Graph& graph, xla::Precision precision) {
  // XLA would compile and time dozens of Triton kernels for each product and fusion. That takes ten times as long as
  // the rest of a network's compilation, and gains a few percent.
  runtime::Settings flags = {{"xla_gpu_enable_triton_gemm", false},
                             {"xla_gpu_experimental_enable_fusion_autotuner", false}};
  // Trying out the libraries' algorithms gains nothing for a program that is over in microseconds.
  constexpr double kWorthTuning = 1e8;
  if (analysis::estimate_work(graph) < kWorthTuning) flags["xla_gpu_autotune_level"] = int64_t{0};
  // XLA puts the channels first in memory for the sake of tensor cores, which full Float32 does not use.
  const auto is_float32 = [&](const ir::Op& op) { return graph.type(op.result()).element == ir::Element::kF32; };
  if (precision == xla::Precision::kFull &&
      std::ranges::all_of(ir::find_ops<ir::Convolution>(graph, graph.main), is_float32)) {
    flags["xla_gpu_force_conv_nchw"] = true;
  }
  return flags;
}

// Kernels that do not depend on each other then run at once, and so cannot share memory. cuDNN's never do.
runtime::Settings lavish_flags(const ir::Graph& graph) {
  if (graph.has<ir::Convolution, ir::ConvolutionInput, ir::ConvolutionFilter>()) return {};
  return {{"xla_gpu_command_buffer_scheduling_mode", std::string("CONCURRENT")}};
}

std::string launcher(const runtime::Plugin& plugin, const ir::Kernel& kernel) {
  const std::string ptx = compile_to_ptx(toolkit_of(plugin), std::string(gpu::prelude()) + kernel.source);
  const std::string configuration =
      fmt::format(R"({{name = "{}", kernel_type = "ptx", kernel_data = {}, grid_x = {}, grid_y = 1, grid_z = 1, )"
                  R"(block_x = {}, block_y = 1, block_z = 1, shared_mem_bytes = 0}})",
                  gpu::kEntry, ir::stablehlo::string_literal(ptx), kernel.blocks, kernel.threads);
  return R"(call_target_name = "__gpu$xla.gpu.ptx", backend_config = )" + ir::stablehlo::string_literal(configuration);
}

runtime::Topology open_topology(const runtime::Plugin& plugin, std::string_view name) {
  const runtime::Settings settings = {{"topology", fmt::format("1x1x{}", count_of(name))},
                                      {"target_config", fmt::format(kH100, kH100Memory)}};
  runtime::Topology topology(plugin, "", settings);
  topology.describe_chips("NVIDIA H100 80GB HBM3", kH100Memory);
  return topology;
}

}  // namespace offload::backend::cuda
