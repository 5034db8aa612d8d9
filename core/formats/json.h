// JSON values with checked access. Only json.cpp includes the JSON library, which is slow to compile.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace offload::formats {

class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;  // in order
  using Variant = std::variant<std::nullptr_t, bool, int64_t, double, std::string, Array, Object>;

  Json() = default;
  Json(bool value) : value_(value) {}
  Json(std::integral auto value) : value_(static_cast<int64_t>(value)) {}
  Json(double value) : value_(value) {}
  Json(std::string value) : value_(std::move(value)) {}
  Json(std::string_view value) : value_(std::string(value)) {}
  Json(const char* value) : value_(std::string(value)) {}
  Json(Array items) : value_(std::move(items)) {}
  Json(Object members) : value_(std::move(members)) {}

  // These, and all that follows, throw an Error if the text or the value is not what they expect.
  static Json parse(std::string_view text);
  std::string dump() const;

  const Variant& value() const { return value_; }
  bool boolean() const;
  int64_t integer() const;
  size_t count() const;  // an integer that is not negative
  const std::string& string() const;
  const Array& array() const;
  const Object& object() const;

  const Json& operator[](std::string_view key) const;
  // Null if the member is absent, or is `null`.
  const Json* find(std::string_view key) const;

 private:
  Variant value_;
};

}  // namespace offload::formats
