// The statements of a C++ function, with each expression computed once in its scope.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace offload::gpu {

class Source {
 public:
  void line(std::string_view text);
  // `heading { body }`
  void block(std::string_view heading, const std::function<void()>& body);
  // A `for` whose body gets the counter's name. One of a few iterations is unrolled.
  void repeat(int64_t count, const std::function<void(const std::string&)>& body);

  std::string fresh();
  std::string variable(std::string_view type, std::string_view first);
  // The name of a constant with this value.
  std::string let(std::string_view type, const std::string& expression);
  // What `compute` gave for `key` in this scope or one around it, or gives now.
  std::string remember(const std::string& key, const std::function<std::string()>& compute);
  // After a store, since what was loaded may have changed.
  void forget();

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<std::unordered_map<std::string, std::string>> scopes_{1};
  int64_t names_ = 0;
};

}  // namespace offload::gpu
