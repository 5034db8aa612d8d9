#include "core/eval/values/traces.h"

#include <ranges>

namespace offload::eval {
namespace {

// Of a deeper recursion, only the innermost calls are kept.
constexpr size_t kMostCalls = 64;

}  // namespace

int64_t Traces::number_of(std::span<const CallSite> stack) {
  Calls calls;
  std::vector<std::pair<const Code*, int32_t>> lines;
  for (const CallSite& site : std::views::reverse(stack.subspan(skipped_))) {
    const ir::Place& place = site.code->statements[site.pc].place;
    if (!place) continue;
    calls.push_back(site);
    lines.emplace_back(site.code, place.line);
    if (calls.size() == kMostCalls) break;
  }
  const auto [found, is_new] = numbers_.try_emplace(std::move(lines), std::ssize(all_));
  if (is_new) all_.push_back(std::move(calls));
  return found->second;
}

int64_t Traces::first_within(std::span<const CallSite> stack, const Traces& inner) {
  const int64_t outer = number_of(stack);
  const auto [found, is_new] = firsts_.try_emplace({outer, &inner}, std::ssize(all_));
  if (!is_new) return found->second;
  for (Calls calls : inner.all_) {
    const Calls& around = all_[static_cast<size_t>(outer)];
    calls.insert(calls.end(), around.begin(), around.end());
    calls.resize(std::min(calls.size(), kMostCalls));
    all_.push_back(std::move(calls));
  }
  return found->second;
}

std::vector<signature::Trace> Traces::describe() const {
  std::vector<signature::Trace> traces;
  for (const Calls& calls : all_) {
    signature::Trace& trace = traces.emplace_back();
    for (const auto& [code, pc] : calls) trace.push_back({code->method, code->source, pc});
  }
  return traces;
}

}  // namespace offload::eval
