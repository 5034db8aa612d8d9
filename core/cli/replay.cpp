#include <fmt/format.h>

#include <set>

#include "core/cli/answer.h"
#include "core/cli/device_checks.h"
#include "core/cli/given.h"
#include "core/cli/timing.h"

namespace offload::cli {
namespace {

namespace fs = std::filesystem;
using formats::Error;

constexpr std::string_view kProgramFile = "program.offload";

struct Verdict {
  std::optional<std::string> failure;
  double compile_seconds = 0;
  double run_seconds = 0;
  std::string remark = {};  // in place of the times
};

std::set<fs::path> find_programs(const fs::path& root) {
  std::set<fs::path> folders;
  std::error_code ignored;
  for (const fs::path& file : fs::recursive_directory_iterator(root, ignored)) {
    if (file.filename() == kProgramFile) folders.insert(file.parent_path());
  }
  if (folders.empty())
    throw Error(fmt::format("{} is not a bundle: there is no {} in it", root.string(), kProgramFile));
  return folders;
}

// A case's file has all of the arguments, and the program has ports for those that it looks into.
saved::Contents contents_of(const saved::Program& program, const saved::Tensors& arguments) {
  saved::Binding binding(program);
  for (const saved::Port& port : ports_of(program)) {
    if (const auto found = arguments.find(port.name); found != arguments.end()) binding.give(port.name, found->second);
  }
  return binding.all(0);
}

// All cases are checked, and the first is timed.
Verdict check(const fs::path& folder, const backend::Device& device, Lowering lower, size_t runs) {
  const saved::Program program = saved::read_program(folder / kProgramFile);
  const Stopwatch watch;
  saved::Runner runner(program, device, lower(program, device));
  Verdict verdict{std::nullopt, watch.seconds(), 0};
  const auto file = [&](int number, std::string_view part) {
    return folder / fmt::format("{}.{}.safetensors", number, part);
  };
  for (int number = 1; !verdict.failure && (number == 1 || fs::exists(file(number, "inputs"))); ++number) {
    const saved::Tensors arguments = formats::read_safetensors(file(number, "inputs")).tensors;
    const formats::Safetensors answer = formats::read_safetensors(file(number, "answer"));
    runner.keep(contents_of(program, arguments));
    saved::Results results = runner.run();
    backend::synchronize();
    if (const auto difference = find_difference(results.state(program), arguments, answer)) {
      verdict.failure = fmt::format("case {}: {}", number, *difference);
    } else if (number == 1) {
      verdict.run_seconds = time_runs(runner, runs).median;
    }
  }
  return verdict;
}

Verdict attempt(const auto& judge) {
  try {
    return judge();
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

}  // namespace

Report replay(const Options& options) { return replay_with(options, saved::lower); }

Report replay_with(const Options& options, Lowering lower) {
  const fs::path root = fs::is_directory(fs::path(options.path) / "programs") ? fs::path(options.path) / "programs"
                                                                              : fs::path(options.path);
  const std::set<fs::path> folders = find_programs(root);
  const backend::Device& device = given_device(options);
  // Each line is printed when it is known, since a bundle can take minutes.
  const auto say = [&](const std::string& line) {
    if (!options.is_json) fmt::print("{}\n", line);
    std::fflush(stdout);
  };
  say(fmt::format("{:48} {:>10} {:>12}", fmt::format("On {} ({})", device.name(), device.chip().kind), "compile",
                  "run"));

  Json::Array listed;
  size_t failed = 0;
  const auto record = [&](const std::string& name, const Verdict& verdict) {
    const auto& [failure, compile_seconds, run_seconds, remark] = verdict;
    const bool is_timed = !failure && remark.empty();
    failed += failure ? 1 : 0;
    say(is_timed ? fmt::format("{:48} {:8.2f} s {:9.3f} ms", name, compile_seconds, 1e3 * run_seconds)
                 : fmt::format("{:48} {}", name, failure ? "FAILED " + *failure : remark));
    listed.emplace_back(Json::Object{{"name", name},
                                     {"failure", failure ? Json(*failure) : Json()},
                                     {"compile_seconds", is_timed ? compile_seconds : Json()},
                                     {"median_seconds", is_timed ? run_seconds : Json()}});
  };
  const auto [part, parts] = options.part;
  for (size_t i = 0; const fs::path& folder : folders) {
    if (i++ % parts + 1 != part) continue;
    record(folder.lexically_relative(root).string(),
           attempt([&] { return check(folder, device, lower, options.runs); }));
  }
  for (const DeviceCheck& device_check : options.checks_device ? device_checks() : std::span<const DeviceCheck>()) {
    record(std::string(device_check.name), attempt([&] { return Verdict{{}, 0, 0, device_check.run(device)}; }));
  }
  const size_t passed = listed.size() - failed;
  return {fmt::format("{} passed, {} failed\n", passed, failed),
          {{"device", device.name()},
           {"kind", device.chip().kind},
           {"passed", passed},
           {"failed", failed},
           {"programs", std::move(listed)}},
          failed == 0 ? Status::kDone : Status::kFailed};
}

}  // namespace offload::cli
