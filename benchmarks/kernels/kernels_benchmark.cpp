// Times one kernel against XLA's own operation, each as a whole program on the CPU plugin.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/kernels/handlers.h"
#include "core/kernels/list.h"
#include "core/kernels/support/machine.h"
#include "core/runtime/client.h"

namespace offload::kernels {
namespace {

constexpr const char* kUsage =
    "usage: kernels_benchmark [gradients] conv BATCH INPUTS OUTPUTS SIDE\n"
    "       kernels_benchmark [gradients] dense BATCH INPUTS OUTPUTS\n"
    "       kernels_benchmark [gradients] vgg19 BATCH\n";

using Dims = std::vector<std::int64_t>;

// One operation on %x and %w.
struct Program {
  std::string operation;
  Dims x;
  Dims w;
  Dims result;
};

struct Comparison {
  std::string name;
  std::int64_t multiply_adds;  // of the definition, not of the algorithm
  Program ours;
  Program theirs;
};

std::string custom_call(std::string_view target, std::string_view attributes) {
  return fmt::format("stablehlo.custom_call @{}(%x, %w) {{api_version = 4 : i32, backend_config = {{{}}}}}", target,
                     attributes);
}

std::string xla_convolution(std::string_view roles) {
  return fmt::format(
      "stablehlo.convolution(%x, %w) dim_numbers = {}, window = {{pad = [[1, 1], [1, 1]]}} "
      "{{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}",
      roles);
}

// Collects the comparisons for some layers: of their forward passes, or else of their gradients.
struct Layers {
  bool gradients = false;
  std::vector<Comparison> comparisons;

  // Our images are blocked, as they are between layers, unless there are too few channels to have come from one.
  void add_convolution(std::int64_t batch, std::int64_t inputs, std::int64_t outputs, std::int64_t side) {
    const auto planar = [&](std::int64_t channels) { return Dims{batch, channels, side, side}; };
    const auto blocked = [&](std::int64_t channels) {
      constexpr std::int64_t kBlock = kChannelBlock;
      return channels < kBlock ? planar(channels) : Dims{batch, (channels + kBlock - 1) / kBlock, side, side, kBlock};
    };
    const auto call = [](std::string_view target, const std::string& attributes) {
      return custom_call(target, attributes + "pad_top = 1, pad_bottom = 1, pad_left = 1, pad_right = 1, reverse = 0");
    };
    const auto add = [&](std::string_view kind, Program ours, Program theirs) {
      comparisons.push_back({fmt::format("{0} {1} -> {2}, {3}x{3}", kind, inputs, outputs, side),
                             batch * inputs * outputs * side * side * 9, std::move(ours), std::move(theirs)});
    };
    const Dims weights{outputs, inputs, 3, 3};
    if (!gradients) {
      return add(
          "conv", {call(kConv3x3.target, "activation = 0, max_pool = 0, "), blocked(inputs), weights, blocked(outputs)},
          {xla_convolution("[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]"), planar(inputs), weights, planar(outputs)});
    }
    add("input",
        {call(kConv3x3Input.target, "activation = 0, skip_unused = 0, "), blocked(outputs), weights, blocked(inputs)},
        {xla_convolution("[b, f, 0, 1]x[i, o, 0, 1]->[b, f, 0, 1]"), planar(outputs), weights, planar(inputs)});
    add("filter", {call(kConv3x3Filter.target, "skip_unused = 0, "), blocked(inputs), blocked(outputs), weights},
        {xla_convolution("[f, b, 0, 1]x[i, o, 0, 1]->[f, b, 0, 1]"), planar(inputs), planar(outputs), weights});
  }

  // The gradient is the one for its input.
  void add_dense(std::int64_t batch, std::int64_t inputs, std::int64_t outputs) {
    const auto program = [&](std::string operation) {
      return Program{std::move(operation),
                     {batch, gradients ? outputs : inputs},
                     {inputs, outputs},
                     {batch, gradients ? inputs : outputs}};
    };
    comparisons.push_back(
        {fmt::format("dense {} -> {}", inputs, outputs), batch * inputs * outputs,
         program(custom_call(kDense.target, fmt::format("activation = 0, transposed = {:d}", gradients))),
         program(fmt::format("stablehlo.dot_general %x, %w, contracting_dims = [1] x [{:d}]", gradients))});
  }

  // Each distinct layer once.
  void add_vgg19(std::int64_t batch) {
    std::int64_t inputs = 3;
    std::int64_t side = 224;
    for (const std::int64_t channels : {64, 128, 256, 512}) {
      add_convolution(batch, std::exchange(inputs, channels), channels, side);
      add_convolution(batch, channels, channels, std::exchange(side, side / 2));
    }
    add_convolution(batch, inputs, inputs, side);
    add_dense(batch, 25088, 4096);
    add_dense(batch, 4096, 4096);
    add_dense(batch, 4096, 1000);
  }
};

std::vector<Comparison> parse(std::span<const std::string> words) {
  Layers layers{!words.empty() && words[0] == "gradients", {}};
  if (layers.gradients) words = words.subspan(1);
  const auto number = [&](std::size_t i) { return std::stoll(words[i]); };
  if (words.size() == 5 && words[0] == "conv") layers.add_convolution(number(1), number(2), number(3), number(4));
  if (words.size() == 4 && words[0] == "dense") layers.add_dense(number(1), number(2), number(3));
  if (words.size() == 2 && words[0] == "vgg19") layers.add_vgg19(number(1));
  return layers.comparisons;
}

runtime::Buffer random_buffer(const runtime::Client& client, const Dims& dims) {
  const runtime::Shape shape{runtime::ElementType::kF32, dims};
  std::vector<float> values(shape.bytes() / sizeof(float));
  std::minstd_rand engine;
  std::generate(values.begin(), values.end(), [&] { return std::uniform_real_distribution<float>(-1, 1)(engine); });
  return client.upload(values.data(), shape);
}

// The fastest run, which is the one that other processes disturbed least.
double best_seconds(const runtime::Client& client, const Program& program) {
  using Clock = std::chrono::steady_clock;
  constexpr int kMinRuns = 4;
  constexpr std::chrono::milliseconds kMinDuration{200};

  const auto type = [](const Dims& dims) { return fmt::format("tensor<{}xf32>", fmt::join(dims, "x")); };
  const runtime::Buffer x = random_buffer(client, program.x);
  const runtime::Buffer w = random_buffer(client, program.w);
  const runtime::Executable executable = client.compile(
      fmt::format("func.func @main(%x: {0}, %w: {1}) -> {2} {{\n%y = {3} : ({0}, {1}) -> {2}\nreturn %y : {2}\n}}",
                  type(program.x), type(program.w), type(program.result), program.operation),
      {x.shape(), w.shape()});

  auto best = Clock::duration::max();
  const auto deadline = Clock::now() + kMinDuration;
  for (int run = 0; run < kMinRuns || Clock::now() < deadline; ++run) {
    const auto start = Clock::now();
    executable.run(std::array{&x, &w});
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

void report(const std::vector<Comparison>& comparisons) {
  const auto plugin = runtime::Plugin::load(std::array{std::filesystem::path(OFFLOAD_CPU_PLUGIN)});
  for (const Handler& handler : handlers()) {
    plugin->register_handler(handler.name, handler.function);
  }
  const auto client = runtime::Client::create(plugin);

  fmt::print("{} cores, {}\n", usable_cores(), hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
  fmt::print("{:<28} {:>10} {:>10} {:>10} {:>8}\n", "", "ms", "GFLOP/s", "XLA ms", "speedup");
  for (const Comparison& comparison : comparisons) {
    const double ours = best_seconds(*client, comparison.ours);
    const double theirs = best_seconds(*client, comparison.theirs);
    fmt::print("{:<28} {:>10.3f} {:>10.0f} {:>10.3f} {:>8.2f}\n", comparison.name, ours * 1e3,
               2e-9 * static_cast<double>(comparison.multiply_adds) / ours, theirs * 1e3, theirs / ours);
  }
}

}  // namespace
}  // namespace offload::kernels

int main(int argc, char** argv) try {
  const auto comparisons = offload::kernels::parse(std::vector<std::string>(argv + 1, argv + argc));
  if (comparisons.empty()) {
    fmt::print(stderr, "{}", offload::kernels::kUsage);
    return 2;
  }
  offload::kernels::report(comparisons);
} catch (const std::exception& error) {
  fmt::print(stderr, "kernels_benchmark: {}\n", error.what());
  return 1;
}
