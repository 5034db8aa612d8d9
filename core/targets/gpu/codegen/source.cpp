#include "core/targets/gpu/codegen/source.h"

#include <fmt/format.h>

namespace offload::gpu {

void Source::line(std::string_view text) { text_ += fmt::format("{:{}}{}\n", "", 2 * scopes_.size(), text); }

void Source::block(std::string_view heading, const std::function<void()>& body) {
  line(fmt::format("{}{}{{", heading, heading.empty() ? "" : " "));
  scopes_.emplace_back();
  body();
  scopes_.pop_back();
  line("}");
}

void Source::repeat(int64_t count, const std::function<void(const std::string&)>& body) {
  constexpr int64_t kMostUnrolled = 32;
  const std::string i = fresh();
  if (count <= kMostUnrolled) line("#pragma unroll");
  block(fmt::format("for (index {0} = 0; {0} < {1}; ++{0})", i, count), [&] { body(i); });
}

std::string Source::fresh() { return fmt::format("v{}", names_++); }

std::string Source::variable(std::string_view type, std::string_view first) {
  std::string name = fresh();
  line(fmt::format("{} {} = {};", type, name, first));
  return name;
}

std::string Source::let(std::string_view type, const std::string& expression) {
  const std::string constant = fmt::format("const {}", type);
  return remember(constant + expression, [&] { return variable(constant, expression); });
}

std::string Source::remember(const std::string& key, const std::function<std::string()>& compute) {
  for (const auto& scope : scopes_) {
    if (const auto found = scope.find(key); found != scope.end()) return found->second;
  }
  std::string name = compute();
  return scopes_.back()[key] = std::move(name);
}

void Source::forget() {
  for (auto& scope : scopes_) scope.clear();
}

}  // namespace offload::gpu
