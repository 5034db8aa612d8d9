#include "core/targets/cpu/codegen/generate.h"

#include <fmt/ranges.h>

#include <set>

#include "core/targets/cpu/codegen/writer.h"
#include "core/targets/cpu/loops/cycles.h"

namespace offload::cpu {
namespace {

using namespace ir;

// A definition of more ops than this is called, and not copied to each use.
constexpr size_t kMostInlinedOps = 160;

class Library {
 public:
  Library(Source& source, const Definitions& definitions, const jit::Processor& processor)
      : source_(source), definitions_(definitions), processor_(processor) {}

  Value call(Routine& out, Function function, const std::vector<Value>& in) {
    Arithmetic math(out, nullptr);
    const auto [name, element, lanes] = in[0];
    const auto found = definitions_.find({function, element});
    if (found != definitions_.end()) return math.call(defined(found->first, *found->second, lanes), in);
    const std::string symbol = fmt::format("@{}{}", ir::name(function), element == Element::kF32 ? "f" : "");
    const std::vector<std::string> types(in.size(), type_name(element));
    source_.assembly.declare(
        fmt::format("declare {} {}({}) nounwind nobuiltin memory(none)", types[0], symbol, fmt::join(types, ", ")));
    Value all = constant(element, 0, lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      std::vector<Value> scalars;
      scalars.reserve(in.size());
      for (const Value& x : in) scalars.push_back(math.lane(x, integer(lane)));
      const Value one = math.call(symbol, scalars);
      all.name = lanes == 1 ? one.name : out.assign("insertelement {}, {}, i64 {}", all, one, lane);
    }
    return all;
  }

 private:
  const std::string& defined(const Definitions::key_type& key, const Graph& graph, int lanes) {
    if (const auto found = names_.find({key, lanes}); found != names_.end()) return found->second;
    const Planned planned(graph, std::vector<bool>(graph.main.parameters.size()), processor_);
    const std::string type = type_name(key.second, lanes);
    const std::vector<std::string> types(graph.main.parameters.size(), type);
    const auto inlining =
        graph.op_count() <= kMostInlinedOps ? Assembly::Inlining::kAlways : Assembly::Inlining::kNever;
    std::string name = source_.assembly.define(type, fmt::to_string(fmt::join(types, ", ")),
                                               Writer::write_function(planned, source_, lanes), inlining);
    return names_[{key, lanes}] = std::move(name);
  }

  Source& source_;
  const Definitions& definitions_;
  const jit::Processor& processor_;
  std::map<std::pair<Definitions::key_type, int>, std::string> names_;
};

// Of a region that runs so many times, without the loops that are sites of their own.
void add_shares(const Planned& planned, const Region& region, double times, const std::set<const Op*>& sites,
                xla::Shares& shares) {
  for (const OpId id : region.ops) {
    const Op& op = planned.graph.op(id);
    if (sites.contains(&op) || op.as<CustomCall>()) continue;
    if (op.place) shares[op.place] += times * scalar_cycles(planned.graph, op);
    add_shares(planned, op.body, times * (is_loop(op) ? likely_iterations(planned.analysis, op) : 1), sites, shares);
  }
}

}  // namespace

Generated generate(const Graph& graph, const std::vector<bool>& is_expendable, const Definitions& definitions,
                   const jit::Processor& processor) {
  const Planned planned(graph, is_expendable, processor);
  Source source;
  Library library(source, definitions, processor);
  source.library = std::bind_front(&Library::call, &library);
  const Routine entry = Writer::write_entry(planned, source);

  Kernel kernel{.results = graph.types(graph.main.yields), .overwritten = {}, .source = source.assembly.finish(entry)};
  kernel.results.resize(planned.buffers.result_count());
  for (const auto& [parameter, result] : planned.buffers.overwritten()) {
    kernel.results[result] = graph.type(graph.main.parameters[parameter]);
    kernel.overwritten.insert(kernel.overwritten.end(),
                              {static_cast<int64_t>(parameter), static_cast<int64_t>(result)});
  }
  if (source.scratch_bytes > 0) kernel.results.push_back({Element::kI8, {source.scratch_bytes}});
  for (size_t i = 0; i < graph.main.yields.size(); ++i) {
    if (planned.buffers.is_updated_in_place(i)) kernel.in_place.push_back(static_cast<int64_t>(i));
  }
  std::vector<xla::Shares> sites(source.sites.size());
  const std::set<const Op*> loops(source.sites.begin(), source.sites.end());
  for (size_t i = 0; const Op* loop : source.sites)
    add_shares(planned, loop ? loop->body : graph.main, 1, loops, sites[i++]);
  return {std::move(kernel), std::move(sites)};
}

}  // namespace offload::cpu
