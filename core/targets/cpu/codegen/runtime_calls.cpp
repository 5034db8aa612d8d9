#include "core/targets/cpu/codegen/runtime_calls.h"

#include <cstddef>

#include "core/jit/abi.h"

namespace offload::cpu {

using namespace ir;

std::string RuntimeCalls::member(size_t offset) {
  return out_.in_prologue(
      [&] { return out_.load_pointer(out_.offset("%runtime", integer(static_cast<int64_t>(offset)))); });
}

std::string RuntimeCalls::array(const std::vector<std::string>& pointers) {
  constexpr int64_t kSize = sizeof(void*);
  std::string cells = out_.allocate(kSize * std::ssize(pointers));
  for (int64_t i = 0; const std::string& pointer : pointers) {
    out_.write("store ptr {}, ptr {}", pointer, out_.offset(cells, integer(kSize * i++)));
  }
  return cells;
}

void RuntimeCalls::run_tasks(const std::string& task, const std::string& captures, const Value& tasks, int64_t weight,
                             int workers) {
  out_.write("call void {}(ptr %runtime, ptr {}, ptr {}, {}, i64 {}, i64 {})",
             member(offsetof(jit::Runtime, run_tasks)), task, captures, tasks, weight, workers);
}

void RuntimeCalls::call_kernel(const Graph& graph, const Op& call, const std::vector<std::string>& buffers) {
  const CustomCall& kind = *call.as<CustomCall>();
  std::vector<std::string> names = {kind.target};
  Dims numbers = {std::ssize(call.operands), std::ssize(call.results), std::ssize(kind.options)};
  for (const Type& type : graph.types(concat(call.operands, call.results))) {
    numbers = join(join(std::move(numbers), Dims{static_cast<int64_t>(type.element), type.rank()}), type.shape);
  }
  for (const auto& [name, value] : kind.options) names.push_back(name), numbers.push_back(value);
  const std::string succeeded = out_.assign("call zeroext i1 {}(ptr %runtime, ptr {}, ptr {}, ptr {})",
                                            member(offsetof(jit::Runtime, call_kernel)), assembly_.strings(names),
                                            assembly_.table(Element::kI64, numbers), array(buffers));
  out_.return_if({out_.assign("xor i1 {}, true", succeeded), Element::kI1});
}

void RuntimeCalls::copy(const std::string& to, const std::string& from, int64_t bytes) {
  out_.write("call void {}(ptr %runtime, ptr {}, ptr {}, i64 {})", member(offsetof(jit::Runtime, copy)), to, from,
             bytes);
}

void RuntimeCalls::settle(const std::vector<std::string>& from, const std::vector<std::string>& to, const Dims& bytes) {
  if (from.empty()) return;
  out_.write("call void {}(ptr %runtime, i64 {}, ptr {}, ptr {}, ptr {})", member(offsetof(jit::Runtime, settle)),
             from.size(), array(from), array(to), assembly_.table(Element::kI64, bytes));
}

void RuntimeCalls::enter_site(size_t site) {
  const std::string function = member(offsetof(jit::Runtime, enter_site));
  const auto call = [&] { out_.write("call void {}(ptr %runtime, i64 {})", function, site); };
  out_.branch({out_.assign("icmp ne ptr {}, null", function), Element::kI1}, call, {}, Routine::Odds::kUnlikely);
}

void RuntimeCalls::return_if_stopped() {
  const std::string flag =
      out_.assign("load atomic i32, ptr {} monotonic, align 4", member(offsetof(jit::Runtime, is_stopped)));
  out_.return_if({out_.assign("icmp ne i32 {}, 0", flag), Element::kI1});
}

}  // namespace offload::cpu
