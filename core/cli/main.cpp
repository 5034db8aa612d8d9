// The command line of `offload`.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <random>

#include "core/cli/commands.h"
#include "core/runtime/types/error.h"

namespace offload::cli {
namespace {

using Command = Report (*)(const Options&);

constexpr size_t kMostRuns = 1'000'000;

constexpr const char* kInputsHelp =
    "FILE.npy for the next argument, FILE.safetensors for those that it names, NAME=FILE.npy, or NAME=NUMBER";

constexpr const char* kFooter =
    "Indices mean the same in NumPy and Julia: a[i, j] is A[i+1, j+1].\n"
    "Exit status: 0 done, 1 failed, 2 wrong usage, 3 the program threw an exception.";

void declare(CLI::App& app, Options& options, Command& chosen) {
  const auto command = [&](const char* name, Command function, const char* summary) {
    CLI::App* verb = app.add_subcommand(name, summary)->callback([&chosen, function] { chosen = function; });
    verb->add_flag("--json", options.is_json, "Print one JSON object");
    return verb;
  };
  const auto on_program = [&](CLI::App* verb) {
    verb->add_option("PROGRAM", options.path, "A file that Offload.save wrote")->required();
    return verb;
  };
  const auto on_device = [&](CLI::App* verb) {
    verb->add_option("--device", options.device, "cpu, cuda, tpu, cuda:1 or a PJRT plugin's file; by default the best");
    return verb;
  };
  const auto with_inputs = [&](CLI::App* verb) {
    on_device(on_program(verb))->add_option("INPUT", options.inputs, kInputsHelp);
    verb->add_option("--seed", options.seed, "For a program that draws from Julia's default random generator");
    return verb;
  };
  const auto timed = [&](CLI::App* verb) {
    verb->add_option("--runs", options.runs, "How many runs to time, after one that warms up")
        ->check(CLI::Range(size_t{1}, kMostRuns))
        ->capture_default_str();
    return verb;
  };

  with_inputs(command("run", run, "Run a program once"))
      ->add_option("-o,--output", options.output,
                   "OUT.npy for one result, OUT.safetensors, or FOLDER/ for a .npy each");
  on_program(command("inspect", inspect, "Check a program's file, and list its inputs, outputs and exceptions"));
  timed(with_inputs(command("bench", bench, "Time a program, with its inputs on the device")));
  on_program(command("export", export_stablehlo, "Write plain StableHLO for JAX, and any weights beside it"))
      ->add_option("-o,--output", options.output, "OUT.mlir")
      ->required();
  CLI::App* replaying =
      timed(on_device(command("replay", replay, "Check and time the programs of a conformance bundle")));
  replaying->add_option("BUNDLE", options.path, "The bundle's folder")->required();
  const auto choose_part = [&options](const std::pair<size_t, size_t>& part) {
    if (part.first < 1 || part.first > part.second) throw CLI::ValidationError("--part", "I must be from 1 to N");
    options.part = part;
  };
  replaying
      ->add_option_function<std::pair<size_t, size_t>>("--part", choose_part, "Only every Nth program, from the Ith")
      ->type_name("I N");
  replaying->add_flag("--check-device", options.checks_device,
                      "Also check transfers, donation and running out of memory, which fills an accelerator's");
  command("devices", devices, "List the devices that are present, the default first");

  app.set_version_flag("--version", "offload " OFFLOAD_VERSION);
  app.require_subcommand(0, 1)->footer(kFooter);
}

Report failure(const std::string& message) { return {message + "\n", {{"error", message}}, Status::kFailed}; }

Report attempt(Command command, const Options& options) {
  try {
    return command(options);
  } catch (const runtime::OutOfMemory& error) {
    return failure(std::string("the device is out of memory: ") + error.what());
  } catch (const std::bad_alloc&) {
    return failure("the host is out of memory");
  } catch (const std::exception& error) {
    return failure(error.what());
  }
}

Status execute(int count, const char* const* words) {
  CLI::App app("Runs programs that Offload compiled from Julia, with no Julia.", "offload");
  Options options;
  options.seed = std::random_device()();
  Command command = nullptr;
  declare(app, options, command);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Status::kDone : Status::kMisused;
  }
  if (!command) {
    fmt::print(stderr, "{}", app.help());
    return Status::kMisused;
  }

  const Report report = attempt(command, options);
  if (report.status != Status::kDone) fmt::print(stderr, "offload: {}", report.text);
  if (options.is_json) fmt::print("{}\n", Json(report.json).dump());
  if (!options.is_json && report.status == Status::kDone) fmt::print("{}", report.text);
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot print");
  return report.status;
}

}  // namespace
}  // namespace offload::cli

int main(int count, char** words) {
  // A write past a limit on files' sizes should fail like any other, so that its partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return static_cast<int>(offload::cli::execute(count, words));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "offload: %s\n", error.what());
    return static_cast<int>(offload::cli::Status::kFailed);
  }
}
