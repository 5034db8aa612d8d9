// Each thread has a few slots of a row. The code for them is written out in one scope, so an element that several
// reductions and results need is computed once.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/targets/gpu/codegen/writer.h"

namespace offload::gpu {
namespace {

using namespace ir;

constexpr int64_t kShortestRow = 16;
constexpr int64_t kLongestRow = 1 << 13;
// Rows that are not contiguous are read an element at a time, which matters only if the array is larger than this.
constexpr int64_t kMostScattered = 1 << 16;
constexpr int64_t kMostRowThreads = 512;
constexpr int64_t kFewestThreads = 128;
// With fewer rows than fill a GPU, a thread takes fewer slots.
constexpr int64_t kManyRows = 256;

int64_t team_for(const Rows& rows) {
  const int64_t slots = rows.count() < kManyRows ? 2 : 8;
  return std::clamp(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(rows.length / slots))), kWarp,
                    kMostRowThreads);
}

class RowWriter : public Writer {
 public:
  RowWriter(const Graph& graph, const Rows& rows, const std::set<ValueId>& inside, const Values& results)
      : Writer(graph, inside, results), rows_(rows), team_(team_for(rows)) {}

  Outlined write(const std::set<ValueId>& inside, const Values& results) && {
    const int64_t teams = team_ == kWarp ? kFewestThreads / kWarp : 1;
    locate(teams);
    for (const ValueId value : inside) {
      if (const Op* op = graph_.defined_by<Reduce>(value)) reduce(*op);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (count(results[i]) == rows_.count()) {
        store("member == 0", i, "row", elements_.at(results[i], "row"));
        continue;
      }
      for (const auto& [exists, index] : slots_) store(exists, i, index, elements_.at(results[i], index));
    }
    return finish((rows_.count() + teams - 1) / teams, teams * team_);
  }

 private:
  struct Slot {
    std::string exists;
    std::string index;
  };

  void locate(int64_t teams) {
    source_.line(fmt::format(
        "const index member = threadIdx.x % {0}, row = blockIdx.x * index({1}) + threadIdx.x / {0};", team_, teams));
    for (int64_t first = 0; first < rows_.length; first += team_) {
      const std::string place = source_.let("index", fmt::format("member + {}", first));
      const std::string exists = first + team_ <= rows_.length ? "true" : fmt::format("{} < {}", place, rows_.length);
      slots_.push_back({exists, rows_.inner == 1
                                    ? elements_.join(place, rows_.length, "row")
                                    : source_.let("index", fmt::format("row % {0} + {0} * ({1} + {2} * (row / {0}))",
                                                                       rows_.inner, place, rows_.length))});
    }
  }

  void reduce(const Op& op) {
    const Function function = op.as<Reduce>()->function;
    const Element element = graph_.type(op.result()).element;
    const std::string total = source_.variable(name(element), Elements::literal(element, *identity(function, element)));
    for (const auto& [exists, index] : slots_) {
      source_.line(fmt::format("if ({0}) {1} = op_{2}({1}, {3});", exists, total, name(function),
                               elements_.at(op.operands[0], index)));
    }
    source_.line(fmt::format("{0} = fold_team<{1}>({0}, []({2} a, {2} b) {{ return op_{3}(a, b); }});", total, team_,
                             name(element), name(function)));
    elements_.bind_scalar(op.result(), total);
  }

  void store(const std::string& condition, size_t result, const std::string& index, const std::string& value) {
    source_.line(
        fmt::format("if ({} && row < {}) {}[{}] = {};", condition, rows_.count(), output(result), index, value));
  }

  const Rows rows_;
  const int64_t team_;
  std::vector<Slot> slots_;
};

}  // namespace

bool suits_row_kernel(const Rows& rows) {
  return rows.length >= kShortestRow && rows.length <= kLongestRow &&
         (rows.inner == 1 || rows.elements() <= kMostScattered);
}

std::optional<Outlined> write_row_kernel(const Graph& graph, const Rows& rows, const std::set<ValueId>& inside,
                                         const Values& results) {
  return attempt([&] { return RowWriter(graph, rows, inside, results).write(inside, results); });
}

}  // namespace offload::gpu
