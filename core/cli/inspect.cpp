#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/cli/commands.h"
#include "core/saved/computation.h"
#include "core/saved/inputs.h"
#include "core/saved/numbers.h"
#include "core/saved/outputs.h"
#include "core/saved/show.h"

namespace offload::cli {
namespace {

using Role = saved::Input::Role;

class Listing {
 public:
  void add(const saved::Program& program, const saved::Port& port, const std::string& remark, Json::Object details) {
    const formats::Dims& least = program.inputs[port.input].least;
    if (!least.empty()) details.emplace_back("least", Json::Array(least.begin(), least.end()));
    text_ += fmt::format("  {}{}\n", heading(program, port), remark);
    add_row(port.name, port.slice.dtype, port.slice.dims, std::move(details));
  }

  void add(const saved::Output& output) {
    text_ += fmt::format("  {}::{}\n", output.name, describe(output.dtype(), output.dims()));
    add_row(output.name, output.dtype(), output.dims(), {});
  }

  void append_to(Report& report, const std::string& title) {
    if (!text_.empty()) report.text += fmt::format("{}:\n{}", title, text_);
    report.json.emplace_back(title, json_);
  }

 private:
  void add_row(const std::string& name, formats::DType dtype, const formats::Dims& dims, Json::Object details) {
    const Json::Object common = {
        {"name", name}, {"type", info(dtype).name}, {"size", Json::Array(dims.begin(), dims.end())}};
    details.insert(details.begin(), common.begin(), common.end());
    json_.emplace_back(std::move(details));
  }

  std::string text_;
  Json::Array json_;
};

void list_inputs(const saved::Program& program, Report& report) {
  Listing arguments, weights;
  bool is_random = false;
  for (const saved::Port& port : ports_of(program)) {
    const saved::Input& input = program.inputs[port.input];
    is_random |= input.role == Role::kRandom;
    if (input.role == Role::kWeight) {
      const bool is_stored = input.contents.has_value();
      weights.add(program, port, is_stored ? "" : "  (not in the file)", {{"stored", is_stored}});
    } else if (input.role == Role::kFixed) {
      const std::string value = saved::spell(gather(*input.contents, port.slice));
      arguments.add(program, port, "  (fixed at " + value + ")", {{"required", false}, {"fixed", value}});
    } else if (input.role == Role::kArgument) {
      const char* remark = !port.is_read ? "  (not read)" : input.is_wrapped ? "  (by name only)" : "";
      arguments.add(program, port, remark, {{"required", port.is_read}});
    }
  }
  arguments.append_to(report, "arguments");
  weights.append_to(report, "weights");
  if (is_random) report.text += "It draws random numbers: --seed repeats them.\n";
  report.json.emplace_back("random", is_random);
}

void list_outputs(const saved::Program& program, Report& report) {
  try {
    Listing outputs;
    for (const saved::Output& output : outputs_of(saved::State(program)).tensors) outputs.add(output);
    outputs.append_to(report, "outputs");
  } catch (const saved::NotYetKnown&) {
    report.text += "outputs:\n  (their types, sizes or text depend on the data)\n";
    report.json.emplace_back("outputs", Json());
  }
}

}  // namespace

Report inspect(const Options& options) {
  const saved::Program program = saved::read_program(options.path);
  const bool uses_ir = graph_of(program, /*has_libraries=*/true).has_value();
  Report report;
  report.text = fmt::format("{}, saved by {}\n", program.name, program.producer);
  if (!program.stablehlo) report.text += fmt::format("It runs only on a CPU, since it has {}.\n", program.needs_cpu);
  if (!uses_ir) report.text += "Its IR is of another version, so it runs from its StableHLO, without CPU kernels.\n";
  report.json = {{"name", program.name}, {"producer", program.producer}, {"uses_ir", uses_ir}};
  list_inputs(program, report);
  list_outputs(program, report);
  const std::vector<std::string> exceptions = exception_types(program);
  if (!exceptions.empty()) report.text += fmt::format("exceptions:\n  {}\n", fmt::join(exceptions, "\n  "));
  report.json.emplace_back("exceptions", Json::Array(exceptions.begin(), exceptions.end()));
  return report;
}

}  // namespace offload::cli
