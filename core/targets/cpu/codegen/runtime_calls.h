// Calls from generated code to the jit::Runtime, which each function that makes them has as `%runtime`.
#pragma once

#include "core/ir/graph.h"
#include "core/targets/cpu/codegen/assembly.h"

namespace offload::cpu {

class RuntimeCalls {
 public:
  RuntimeCalls(Assembly& assembly, Routine& out) : assembly_(assembly), out_(out) {}

  void run_tasks(const std::string& task, const std::string& captures, const Value& tasks, int64_t weight, int workers);
  // The function returns if the kernel fails. `buffers` are those of the operands and then the results.
  void call_kernel(const ir::Graph& graph, const ir::Op& call, const std::vector<std::string>& buffers);
  void copy(const std::string& to, const std::string& from, int64_t bytes);
  void settle(const std::vector<std::string>& from, const std::vector<std::string>& to, const ir::Dims& bytes);
  void enter_site(size_t site);
  void return_if_stopped();

 private:
  std::string member(size_t offset);
  std::string array(const std::vector<std::string>& pointers);

  Assembly& assembly_;
  Routine& out_;
};

}  // namespace offload::cpu
