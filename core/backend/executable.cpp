#include "core/backend/executable.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <future>

#include "core/backend/cache.h"
#include "core/backend/cuda/cuda.h"
#include "core/backend/machine_code.h"
#include "core/backend/queue.h"
#include "core/hosts/group.h"
#include "core/jit/compiler.h"
#include "core/support/progress.h"

namespace offload::backend {
namespace {

// In bytes. The allocator maps fresh memory for large arrays, and meanwhile keeps what was freed in small pieces.
// Before a run that needs this much, giving those back takes a negligible part of the time.
constexpr int64_t kLargeRun = int64_t{1} << 29;

// A program may trade memory for speed while its temporaries are within this part of a chip's memory.
constexpr int64_t kLavishShare = 8;

// Without the list of source locations, so that moving code in its file changes nothing.
std::string_view without_locations(std::string_view stablehlo) { return stablehlo.substr(0, stablehlo.find("\n#")); }

std::vector<Layout> result_layouts(const runtime::Compilation& compilation, const Module& module, size_t chips) {
  std::vector<Layout> layouts;
  for (const runtime::Shape& shape : chips > 1 ? module.results : compilation.result_shapes())
    layouts.push_back({shape});
  if (chips == 1) return layouts;
  const std::vector<runtime::Sharding> shardings = compilation.result_shardings();
  const std::vector<runtime::Shape> tiles = compilation.result_shapes();
  for (size_t i = 0; i < layouts.size(); ++i) {
    layouts[i].sharding = shardings.at(i);
    if (shardings[i].tile_shape(layouts[i].shape) != tiles.at(i)) {
      throw runtime::Error(fmt::format("XLA cut the result {} into tiles of {}, against its own sharding",
                                       to_string(layouts[i].shape), to_string(tiles[i])));
    }
  }
  return layouts;
}

}  // namespace

Executable::Executable(const Device& device, const Module& module)
    : device_(device),
      packed_parameters_(module.packed_parameters),
      packed_results_(module.packed_results),
      parameters_(packed_parameters_.unpack(module.parameters)),
      reused_(module.reused),
      in_place_(module.in_place),
      may_run_long_(module.may_run_long) {
  device.require_reach();
  if (device.spans_hosts()) fingerprint_ = jit::fingerprint(device.name().append(without_locations(module.stablehlo)));
  // XLA's program names the machine code, and does not need it until it runs.
  std::future<jit::Code> code = std::async(std::launch::async, [&] { return load_machine_code(module.sources); });
  runtime::CompileOptions options = module.options;
  if (const runtime::Plugin& plugin = device.platform().plugin(); plugin.is_for_gpus()) {
    options.flags.merge(cuda::compiler_flags(plugin));
  }
  options.chips.clear();
  for (const size_t chip : device.chips()) options.chips.push_back(device.platform().chips()[chip].id);
  if (!compile_lavishly(module, options)) compile(module, options);
  code_ = code.get();
  buffers_ = result_layouts(compilation(), module, device.chips().size());
  results_ = packed_results_.unpack(buffers_);
  const runtime::MemoryUse use = compilation().memory();
  allocated_ = use.results - use.reused + use.temporaries;
}

// False if that would take too much memory.
bool Executable::compile_lavishly(const Module& module, runtime::CompileOptions options) {
  if (module.lavish_flags.empty()) return false;
  options.flags.insert(module.lavish_flags.begin(), module.lavish_flags.end());
  try {
    compile(module, options);
  } catch (const runtime::OutOfMemory&) {
    return false;
  }
  return compilation().memory().temporaries <= device_.chip().memory / kLavishShare;
}

void Executable::compile(const Module& module, const runtime::CompileOptions& options) {
  const Activity activity("XLA");
  loaded_.reset();
  if (device_.platform().can_run()) return load(module, options);
  unloaded_ = device_.platform().topology().compile(module.stablehlo, options);
}

void Executable::load(const Module& module, const runtime::CompileOptions& options) {
  const runtime::Client& client = device_.platform().client();
  std::vector<runtime::Shape> tiles;
  tiles.reserve(module.parameters.size());
  for (const Layout& layout : module.parameters) tiles.push_back(layout.sharding.tile_shape(layout.shape));

  // The hosts' compilers may share out their work, and would then wait for one that had found its result on disk.
  const std::optional<Cache> cache = device_.spans_hosts() ? std::nullopt : Cache::from_environment();
  const std::string_view text = without_locations(module.stablehlo);
  const Cache::Key key = Cache::key({device_.platform().fingerprint(), serialize(options), text});
  try {
    if (const auto found = cache ? cache->find(key) : std::nullopt) loaded_ = client.load(*found, tiles);
  } catch (const runtime::Error&) {
    loaded_.reset();  // The plugin has the last word on what it can load.
  }
  is_from_cache_ = loaded_.has_value();
  if (is_from_cache_) return;

  loaded_ = client.compile(module.stablehlo, tiles, options);
  if (cache) cache->store(key, [&] { return loaded_->compilation().serialize(); });
}

std::vector<Array> Executable::run(std::span<const Array* const> arguments, RunOptions options) const {
  device_.platform().client();  // throws if nothing can run
  for (size_t i = 0; i < arguments.size() && i < parameters_.size(); ++i) {
    if (arguments[i]->device() != device_ || arguments[i]->layout() != parameters_[i]) {
      throw runtime::Error(fmt::format("argument {} must be {} on {}, sharded as it was compiled for", i,
                                       to_string(parameters_[i].shape), device_.name()));
    }
  }
  if (packed_parameters_.is_empty()) return packed_results_.unpack(run_packed(arguments, options));
  if (arguments.size() != parameters_.size())
    throw runtime::Error("a program has been given too few or too many arguments");
  std::optional<Array> scalars;
  return packed_results_.unpack(run_packed(packed_parameters_.pack(arguments, scalars), options));
}

bool Executable::is_among(size_t parameter, const std::vector<int64_t>& packed) const {
  return !packed_parameters_.contains(parameter) &&
         std::ranges::binary_search(packed, static_cast<int64_t>(packed_parameters_.packed_position(parameter)));
}

std::vector<Array> Executable::run_packed(std::span<const Array* const> arguments, RunOptions options) const {
  const size_t chips = device_.local_places().size();
  std::vector<const runtime::Buffer*> tiles;
  tiles.reserve(chips * arguments.size());
  for (size_t chip = 0; chip < chips; ++chip) {
    for (const Array* argument : arguments) tiles.push_back(&argument->tile(chip));
  }
  std::vector<int64_t> spared = reused_;
  std::erase_if(spared, [&](int64_t i) {
    const Array* argument = i < std::ssize(arguments) ? arguments[static_cast<size_t>(i)] : nullptr;
    return options.may_reuse && argument && argument->is_writable() &&
           (argument->is_borrowed() || !options.is_interruptible);
  });

  std::optional<hosts::Turn> turn;
  if (device_.spans_hosts()) turn.emplace(*hosts::Group::joined(), fingerprint_).meet("a run on a mesh");
  make_room_in_queue();
  device_.require_room(allocated_);
  if (allocated_ >= kLargeRun && device_.platform().kind() == "cpu") malloc_trim(0);
  auto [buffers, completion] = loaded_->launch(tiles, spared, options.is_interruptible ? jit::kInterruptibleRun : 0);
  if (options.is_interruptible || std::ranges::any_of(arguments, &Array::is_borrowed)) {
    completion.await();
  } else {
    add_to_queue(std::move(completion), code_);
  }

  std::vector<Array> results;
  results.reserve(buffers_.size());
  for (size_t i = 0; i < buffers_.size(); ++i) {
    std::vector<runtime::Buffer> parts;
    parts.reserve(chips);
    for (size_t chip = 0; chip < chips; ++chip) parts.push_back(std::move(buffers[chip * buffers_.size() + i]));
    results.emplace_back(device_, buffers_[i], std::move(parts));
  }
  return results;
}

}  // namespace offload::backend
