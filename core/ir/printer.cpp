#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "core/ir/text.h"

namespace offload::ir {
namespace {

std::string spell(int64_t value) { return std::to_string(value); }
std::string spell(bool value) { return value ? "true" : "false"; }
std::string spell(const Dims& value) { return fmt::format("[{}]", fmt::join(value, ",")); }
std::string spell(Element value) { return std::string(name(value)); }
std::string spell(Function value) { return std::string(name(value)); }
std::string spell(const Type& value) { return to_string(value); }
std::string spell(const std::string& value) { return value.empty() ? "_" : value; }

std::string spell(const Types& types) {
  std::vector<std::string> entries;
  for (const Type& type : types) entries.push_back(to_string(type));
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

std::string spell(const CustomCall::Options& options) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : options) entries.push_back(fmt::format("{} = {}", key, value));
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

std::string spell_attributes(const Kind& kind) {
  if (holds_alternative<Elementwise>(kind) || kind == Kind(While{})) return "";
  std::vector<std::string> entries;
  const auto add = [&](std::string_view key, const auto& value) {
    if (!is_optional(key) || spell(value) != spell(false)) entries.push_back(fmt::format("{} = {}", key, spell(value)));
  };
  std::visit([&](const auto& op) { op.attributes(op, add); }, kind);
  return entries.empty() ? "" : fmt::format(" {{{}}}", fmt::join(entries, ", "));
}

class Printer {
 public:
  explicit Printer(const Graph& graph) : graph_(graph) {}

  std::string region(const Region& region, const std::string& margin) {
    std::vector<std::string> parameters;
    for (const ValueId id : region.parameters) parameters.push_back(value(id) + ": " + to_string(graph_.type(id)));
    std::string text = fmt::format("({}) {{\n", fmt::join(parameters, ", "));
    for (const OpId id : region.ops) text += op(graph_.op(id), margin + "  ");
    return text + fmt::format("{}  yield{}\n{}}}", margin, values(region.yields), margin);
  }

 private:
  std::string op(const Op& op, const std::string& margin) {
    std::string text = margin + (op.results.empty() ? "" : values(op.results).substr(1) + " = ");
    text += fmt::format("{}{}{}", name(op.kind), values(op.operands), spell_attributes(op.kind));
    if (has_body(op.kind)) text += " " + region(op.body, margin);
    for (const ValueId id : op.results) text += (id == op.result() ? " : " : ", ") + to_string(graph_.type(id));
    return text + "\n";
  }

  // Values are numbered as they first appear, so the text does not depend on how the graph was built.
  std::string value(ValueId id) { return fmt::format("%{}", numbers_.try_emplace(id, numbers_.size()).first->second); }

  std::string values(const Values& ids) {
    std::string text;
    for (const ValueId id : ids) text += (text.empty() ? " " : ", ") + value(id);
    return text;
  }

  const Graph& graph_;
  std::unordered_map<ValueId, size_t> numbers_;
};

}  // namespace

std::string print(const Graph& graph) { return Printer(graph).region(graph.main, "") + "\n"; }

}  // namespace offload::ir
