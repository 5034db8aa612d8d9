// Runs named passes on the IR's text. docs/internals/contributing.md describes the files of tests.
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "core/interpreter/equivalence.h"
#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/transforms/remove_dead_code.h"
#include "test/core/passes/named_passes.h"

namespace offload::opt {
namespace {

using namespace transforms;
using namespace ir;

constexpr const char* kUsage =
    "usage: offload-opt PASS... < GRAPH      print the graph after those passes\n"
    "       offload-opt --check FILE...      compare what files of tests expect with what their passes make\n"
    "       offload-opt --update FILE...     rewrite what they expect\n";

constexpr std::string_view kHeading = "# passes: ";
constexpr std::string_view kArrow = "# =>\n";

// The order in which a pass adds independent ops can depend on the C++ compiler, so they are put in order of use.
class Sorter {
 public:
  explicit Sorter(const Graph& graph) : graph_(graph) {}

  Graph run() && {
    sorted_.main = sort(graph_.main);
    return std::move(sorted_);
  }

 private:
  Region sort(const Region& old) {
    Region region;
    for (const ValueId id : old.parameters) {
      region.parameters.push_back(copies_[id] = sorted_.create_parameter(graph_.type(id)));
    }
    for (const OpId id : old.ops) homes_[&graph_.op(id)] = &region;
    region.yields = place(old.yields);
    return region;
  }

  Values place(Values values) {
    for (ValueId& value : values) {
      if (!copies_.contains(value)) place(*graph_.definition(value));
      value = copies_.at(value);
    }
    return values;
  }

  void place(const Op& op) {
    Values operands = place(op.operands);
    const OpId id = sorted_.create_op(op.kind, std::move(operands), sort(op.body));
    homes_.at(&op)->ops.push_back(id);
    for (size_t i = 0; i < op.results.size(); ++i) copies_[op.results[i]] = sorted_.op(id).results[i];
  }

  const Graph& graph_;
  Graph sorted_;
  std::map<ValueId, ValueId> copies_;
  std::map<const Op*, Region*> homes_;
};

std::string transform(std::string_view text, const std::vector<std::string>& names) {
  Graph graph = parse(text);
  for (const std::string& name : names) {
    const NamedPass& pass = pass_named(name);
    Graph next = pass.run(graph);
    verify(next);
    if (pass.can_be_interpreted && interpreter::check_equivalent(graph, next, name) == 0) {
      throw Error(name + " could not be checked, since the graph is too large to interpret");
    }
    graph = remove_dead_code(std::move(next));
  }
  return print(Sorter(graph).run());
}

// A file of tests, with each expectation made anew.
std::string regenerate(std::string_view file) {
  std::string result;
  for (size_t start = 0; start < file.size();) {
    const size_t end = std::min(file.find(kHeading, start + 1), file.size());
    const std::string_view test = file.substr(start, end - start);
    if (!test.starts_with(kHeading)) throw Error(fmt::format("a test must start with \"{}\"", kHeading));
    std::istringstream heading(std::string(test.substr(kHeading.size(), test.find('\n') - kHeading.size())));
    const std::string_view input = test.substr(0, test.find(kArrow));
    result += fmt::format("{}{}{}{}", start == 0 ? "" : "\n", input, kArrow,
                          transform(input, {std::istream_iterator<std::string>(heading), {}}));
    start = end;
  }
  return result;
}

int run(const std::vector<std::string>& arguments) {
  const bool updates = !arguments.empty() && arguments[0] == "--update";
  if (arguments.empty() || (arguments[0].starts_with('-') && !updates && arguments[0] != "--check")) {
    fmt::print(stderr, "{}", kUsage);
    return 2;
  }
  if (!arguments[0].starts_with('-')) {
    fmt::print("{}", transform(std::string(std::istreambuf_iterator<char>(std::cin), {}), arguments));
    return 0;
  }
  int failures = 0;
  for (const std::string& path : std::span(arguments).subspan(1)) {
    std::ifstream file(path);
    if (!file) throw Error("cannot read " + path);
    const std::string old(std::istreambuf_iterator<char>(file), {});
    const std::string now = regenerate(old);
    if (now == old) continue;
    if (updates) {
      std::ofstream(path) << now;
    } else {
      fmt::print(stderr, "{}: the passes make something else. Run `make update-ir-tests`, and review the changes.\n",
                 path);
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace offload::opt

int main(int count, char** arguments) {
  try {
    return offload::opt::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
