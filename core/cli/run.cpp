#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>

#include <algorithm>
#include <deque>

#include "core/backend/queue.h"
#include "core/cli/given.h"
#include "core/formats/npy.h"
#include "core/formats/safetensors.h"
#include "core/saved/numbers.h"
#include "core/saved/outputs.h"
#include "core/saved/runner.h"
#include "core/saved/show.h"

namespace offload::cli {
namespace {

namespace fs = std::filesystem;
using formats::Error;
using saved::Output;

enum class Destination : uint8_t { kNone, kNpy, kSafetensors, kFolder };

Destination destination_of(const std::string& path) {
  if (path.empty()) return Destination::kNone;
  if (path.ends_with(".npy")) return Destination::kNpy;
  if (path.ends_with(".safetensors")) return Destination::kSafetensors;
  if (path.ends_with('/') || fs::is_directory(path)) return Destination::kFolder;
  throw Error(fmt::format("cannot tell what to write to {}: end it in .npy, .safetensors or /", path));
}

// A function that returns the argument that it changes still has one result.
const Output& only_output(const std::vector<Output>& outputs) {
  const auto is_like_first = [&](const Output& other) {
    const Output& first = outputs.front();
    return other.source == first.source && other.slice == first.slice && other.imaginary == first.imaginary &&
           other.is_transposed == first.is_transposed && !other.is_wrapped;
  };
  if (outputs.empty()) throw Error("the program has no number or array to write to a .npy file");
  if (std::ranges::all_of(outputs, is_like_first)) return outputs.front();
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const Output& output : outputs) names.push_back(output.name);
  throw Error(
      fmt::format("a .npy file holds one plain array, but the outputs are {:.300}; write to a .safetensors file "
                  "or to a folder/",
                  fmt::to_string(fmt::join(names, ", "))));
}

// Raises the limit on open files as far as it goes, and leaves half of them for other uses.
size_t most_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit highest{limit.rlim_max, limit.rlim_max};
  return (setrlimit(RLIMIT_NOFILE, &highest) == 0 ? highest : limit).rlim_cur / 2;
}

// The files stay open until all have been written, so that a failure leaves the old ones.
void write_folder(const fs::path& folder, const saved::Tensors& tensors) {
  const size_t most_open = most_open_files();
  const bool is_new = fs::create_directory(folder);
  try {
    std::deque<formats::AtomicFile> files;
    const auto commit = [&] {
      for (; !files.empty(); files.pop_front()) files.front().commit();
    };
    for (const auto& [name, tensor] : tensors) {
      if (name.find_first_of({"/\0", 2}) != std::string::npos)
        throw Error(fmt::format("{:?} cannot name a file", name));
      write_npy(files.emplace_back(folder / (name + ".npy")), tensor);
      files.back().flush();
      if (files.size() >= most_open) commit();
    }
    commit();
  } catch (...) {
    std::error_code ignored;
    if (is_new) fs::remove(folder, ignored);
    throw;
  }
}

void write(const std::string& path, const saved::Outputs& outputs, const saved::Tensors& tensors) {
  const Destination destination = destination_of(path);
  if (destination == Destination::kNone) return;
  if (destination == Destination::kFolder) return write_folder(path, tensors);
  formats::AtomicFile file(path);
  if (destination == Destination::kNpy) {
    write_npy(file, tensors.at(only_output(outputs.tensors).name));
  } else {
    write_safetensors(file, {tensors, {outputs.texts.begin(), outputs.texts.end()}});
  }
  file.commit();
}

}  // namespace

Report thrown(const saved::State& state) {
  const saved::Item exception = state.at(*state.program().thrown);
  const std::string message = show_exception(state, exception);
  return {fmt::format("the program threw {}\n", message),
          {{"error", message}, {"exception", state.type(exception).name}},
          Status::kThrew};
}

Report run(const Options& options) {
  destination_of(options.output);  // Fails before any time is spent.
  const saved::Program program = saved::read_program(options.path);
  const saved::Contents inputs = given_inputs(program, options);
  const saved::Runner runner(program, given_device(options));
  saved::Results results = runner.run(inputs);
  backend::synchronize();
  const saved::State state = results.state(program);
  if (state.threw()) return thrown(state);

  const saved::Outputs outputs = outputs_of(state);
  saved::Tensors tensors;
  Report report;
  Json::Array listed;
  for (const Output& output : outputs.tensors) {
    const auto [entry, is_new] = tensors.emplace(output.name, read(state, output));
    if (!is_new) throw Error(fmt::format("two outputs have the name {}", output.name));
    const formats::Tensor& tensor = entry->second;
    report.text += fmt::format("{} = {}\n", output.name, saved::spell(tensor));
    listed.emplace_back(Json::Object{{"name", output.name},
                                     {"type", info(tensor.dtype).name},
                                     {"size", Json::Array(tensor.dims.begin(), tensor.dims.end())},
                                     {"value", tensor.dims.empty() ? Json(saved::spell(tensor)) : Json()}});
  }
  for (const auto& [name, text] : outputs.texts) report.text += fmt::format("{} = {}\n", name, text);
  write(options.output, outputs, tensors);
  report.json = {{"device", runner.executable().device().name()},
                 {"outputs", std::move(listed)},
                 {"texts", Json::Object(outputs.texts.begin(), outputs.texts.end())}};
  return report;
}

}  // namespace offload::cli
